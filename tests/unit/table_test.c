#include "unit.h"

#include "base/table.h"

#include <glib.h>

static bool is_same(const void *item, const void *wanted)
{
    return item == wanted;
}

/* Few distinct hashes, on both sides of the table's end, make long runs that wrap around. */
static uint64_t crowded_hash(int index)
{
    return (uint64_t)(index % 13 - 6);
}

TEST(a_crowded_table_agrees_with_an_array_of_flags)
{
    enum { ITEMS = 100 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct table table = { 0 };
    bool present[ITEMS] = { false };

    for (int step = 0; step < 3000; step++) {
        int chosen = g_rand_int_range(random, 0, ITEMS);
        size_t count = 0;

        if (present[chosen])
            table_remove(&table, crowded_hash(chosen), &present[chosen]);
        else
            table_add(&table, crowded_hash(chosen), &present[chosen]);
        present[chosen] = !present[chosen];
        for (int i = 0; i < ITEMS; i++) {
            assert_ptr_equal(table_find(&table, crowded_hash(i), is_same, &present[i]),
                             present[i] ? &present[i] : NULL);
            count += present[i];
        }
        assert_int_equal(table.count, count);
    }
    table_clear(&table);
}

TEST(an_item_under_two_hashes_loses_only_the_one_named)
{
    struct table table = { 0 };
    int item = 0;

    /* Both start their probe at the same slot. */
    table_add(&table, 1, &item);
    table_add(&table, 1 + 1024, &item);
    table_remove(&table, 1 + 1024, &item);
    assert_ptr_equal(table_find(&table, 1, NULL, NULL), &item);
    assert_null(table_find(&table, 1 + 1024, NULL, NULL));
    table_clear(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(an_item_under_two_hashes_loses_only_the_one_named),
                                        cmocka_unit_test(a_crowded_table_agrees_with_an_array_of_flags) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
