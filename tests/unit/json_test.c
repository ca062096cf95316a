#include "unit.h"

#include "base/json.h"

static void assert_prints_as_read(const char *text)
{
    struct error err = { 0 };
    json_t *value = json_read(slice_of(text), "body", &err);
    g_autoptr(GString) out = g_string_new(NULL);

    assert_non_null(value);
    json_write(out, value);
    json_decref(value);
    assert_string_equal(out->str, text);
}

TEST(values_print_as_they_were_written)
{
    assert_prints_as_read("[0.1,9.3,1727000000.123456,0.30000000000000004,1.0,1e+300]");
    assert_prints_as_read("[0,-1,9223372036854775807,-9223372036854775808]");
    assert_prints_as_read("{\"z\":null,\"a\":[true,false,{}],\"q\\\"\":\"\\\\\\n\\u0001é\"}");
}

TEST(nesting_stops_at_the_limit)
{
    g_autoptr(GString) text = g_string_new("1");
    struct error err = { 0 };

    for (int depth = 0; depth < JSON_DEPTH_MAX; depth++)
        g_string_append(g_string_prepend(text, "["), "]");
    assert_prints_as_read(text->str);
    g_string_append(g_string_prepend(text, "["), "]");
    assert_null(json_read(slice_of(text->str), "body", &err));
    assert_string_equal(err.field, "body");
}

TEST(members_are_found_without_parsing)
{
    struct slice object = slice_of("{\"a\":{\"b\":\"}\"},\"s\":\"\\\",\\\\\",\"q\\\"\":[1,2],\"b\":3}");

    assert_true(slice_is(json_find_member(object, slice_of("a")), "{\"b\":\"}\"}"));
    assert_true(slice_is(json_find_member(object, slice_of("s")), "\"\\\",\\\\\""));
    assert_true(slice_is(json_find_member(object, slice_of("q\"")), "[1,2]"));
    assert_true(slice_is(json_find_member(object, slice_of("b")), "3"));
    assert_int_equal(json_find_member(object, slice_of("c")).length, 0);
    assert_int_equal(json_find_member(slice_of("{}"), slice_of("a")).length, 0);
}

TEST(a_member_is_found_at_every_offset_and_past_its_likenesses)
{
    static const char *const before[] = { "", "\"x\":{\"name\":1},", "\"a\\\"name\":1,",
                                          "\"nome\":\"\\\"name\\\":\"," };

    for (size_t i = 0; i < G_N_ELEMENTS(before); i++) {
        for (int padding = 0; padding < 40; padding++) {
            g_autofree char *last = g_strdup_printf("{\"p\":\"%*s\",%s\"name\":7}", padding, "", before[i]);
            g_autofree char *first = g_strdup_printf("{%s\"name\":7,\"p\":\"%*s\"}", before[i], padding, "");
            g_autofree char *absent = g_strdup_printf("{%s\"p\":\"%*s\"}", before[i], padding, "");

            assert_true(slice_is(json_find_member(slice_of(last), slice_of("name")), "7"));
            assert_true(slice_is(json_find_member(slice_of(first), slice_of("name")), "7"));
            assert_int_equal(json_find_member(slice_of(absent), slice_of("name")).length, 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_print_as_they_were_written),
        cmocka_unit_test(nesting_stops_at_the_limit),
        cmocka_unit_test(members_are_found_without_parsing),
        cmocka_unit_test(a_member_is_found_at_every_offset_and_past_its_likenesses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
