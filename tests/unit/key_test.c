#include "unit.h"

#include "base/clock.h"
#include "base/key.h"

#include <glib.h>

TEST(a_key_survives_its_text_form)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < 10000; i++) {
        struct key key = {
            .time = (int32_t)g_rand_int(random) * SECOND + g_rand_int_range(random, 0, SECOND),
            .tag = (int64_t)((uint64_t)g_rand_int(random) << 30 ^ g_rand_int(random)),
        };
        struct key parsed;
        char text[KEY_TEXT_SIZE];

        key_format(key, text);
        assert_int_equal(key_parse(text, &parsed), KEY_VALID);
        assert_true(key_equal(key, parsed));
    }
}

TEST(an_id_is_a_version_1_uuid_of_its_time)
{
    char text[KEY_TEXT_SIZE];

    key_format((struct key){ 0, 1 }, text);
    assert_string_equal(text, "13814000-1dd2-11b2-8000-000000000001");
    key_format((struct key){ 1, KEY_TAG_MAX }, text);
    assert_string_equal(text, "1381400a-1dd2-11b2-bfff-ffffffffffff");
}

TEST(other_uuids_are_told_from_malformed_text)
{
    struct key key;

    assert_int_equal(key_parse("13814000-1DD2-11B2-8000-00000000000A", &key), KEY_VALID);
    assert_int_equal(key_parse("13814000-1dd2-41b2-8000-000000000001", &key), KEY_FOREIGN);
    assert_int_equal(key_parse("13814000-1dd2-11b2-0000-000000000001", &key), KEY_FOREIGN);
    assert_int_equal(key_parse("", &key), KEY_MALFORMED);
    assert_int_equal(key_parse("138140001dd211b28000000000000001", &key), KEY_MALFORMED);
    assert_int_equal(key_parse("13814000-1dd2-11b2-8000-0000000000011", &key), KEY_MALFORMED);
}

TEST(time_orders_keys_before_the_tag_does)
{
    struct key early = { 1, KEY_TAG_MAX };
    struct key late = { 2, 0 };

    assert_true(key_compare(&early, &late) < 0);
    assert_true(key_compare(&late, &early) > 0);
    assert_int_equal(key_compare(&late, &late), 0);
    assert_true(key_less(early, key_above(early)) && key_less(key_above(early), late));
    assert_true(key_less(early, key_below(late)) && key_less(key_below(late), late));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_survives_its_text_form),
        cmocka_unit_test(an_id_is_a_version_1_uuid_of_its_time),
        cmocka_unit_test(other_uuids_are_told_from_malformed_text),
        cmocka_unit_test(time_orders_keys_before_the_tag_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
