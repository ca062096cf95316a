#include "script_fixture.h"

/* Each case is a Lua expression and the JSON of its value. */
static void assert_values(struct fixture *f, const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *code =
            g_strdup_printf("error('=' .. freshet.json_encode((%s)) .. '=')", cases[i][0]);
        g_autofree char *expected = g_strdup_printf(": =%s=", cases[i][1]);

        assert_fails(f, run_lua(f, code), expected);
    }
}

POLICY_TEST(values_cross_to_json_and_back)
{
    static const char *const cases[][2] = {
        { "{ b = 1, a = { 1.0, 0.1, math.maxinteger }, c = {} }",
          "{\"a\":[1.0,0.1,9223372036854775807],\"b\":1,\"c\":{}}" },
        { "{ freshet.array(), freshet.null, false }", "[[],null,false]" },
        { "freshet.json_decode('[[],{},null,{\"a\":null},1]')", "[[],{},null,{},1]" },
        { "select(2, freshet.json_decode('{')):match('not valid JSON')", "\"not valid JSON\"" },
        { "freshet.echo('a', nil, { n = 1 }, reader)", "[\"a\",null,{\"n\":1},{}]" },
        { "freshet.parse_time('1970-01-01T01:00:01.5+01:00')", "1.5" },
        { "freshet.parse_time('soon')", "null" },
        { "freshet.format_time(1714555800.000001)", "\"2024-05-01T09:30:00.000001Z\"" },
    };

    assert_values(f, cases, G_N_ELEMENTS(cases));
}

POLICY_TEST(what_json_cannot_hold_is_refused)
{
    static const char *const refused[][2] = {
        { "freshet.json_encode({ a = { 1 / 0 } })", "value.a[1] is not a finite number" },
        { "freshet.json_encode(('é'):sub(1, 1))", "not UTF-8" },
        { "freshet.json_encode({ ['\\0'] = 1 })", "holds a NUL" },
        { "freshet.json_encode({ 1, nil, 3 })", "a list with a nil in it" },
        { "freshet.json_encode({ 1, a = 2 })", "mixes list items with named keys" },
        { "freshet.json_encode({ [true] = 1 })", "neither a string nor a position" },
        { "freshet.json_encode({ print })", "is not plain data" },
        { "local t = {} t.t = t freshet.json_encode(t)", "value.t contains itself" },
        { "local t = {} for _ = 1, 100 do t = { t } end freshet.json_encode(t)", "nested too deeply" },
        { "local t = {} for _ = 1, 60 do t = { t, t } end freshet.json_encode(t)", "past 16 MiB" },
        { "freshet.json_decode((' '):rep(2e6))", "more than 1 MiB" },
        { "freshet.format_time(0 / 0)", "not in the years" },
        { "freshet.echo()", "a.lua:1: freshet.echo: nothing to echo" },
        { "freshet.hashtgs('')", "did you mean \"hashtags\"" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_fails(f, run_lua(f, refused[i][0]), refused[i][1]);
}

POLICY_TEST(text_helpers_know_unicode)
{
    static const char *const cases[][2] = {
        { "freshet.trim('\\u{2003} a b\\n')", "\"a b\"" },
        { "freshet.split('a,,b', ',')", "[\"a\",\"\",\"b\"]" },
        { "freshet.fold('Cafe\\u{301} Straße Ａ')", "\"café strasse a\"" },
        { "freshet.fold(('E\\u{301}'):rep(5000)) == ('é'):rep(5000)", "true" },
        { "freshet.length('né')", "2" },
        { "freshet.words('Two, two words!')", "[\"two\",\"two\",\"words\"]" },
        { "freshet.hashtags('#Café #CAFÉ a#b #x_1.')", "[\"café\",\"x_1\"]" },
        { "freshet.mentions('@Ann, bob@example.org @Ann @cy-')", "[\"Ann\",\"cy\"]" },
        { "{ freshet.feed_id('New York!'), freshet.feed_id('!') == nil }", "[\"new-york\",true]" },
        { "freshet.escape_xml('<&\\1'):find('[<\\1]')", "null" },
    };

    assert_values(f, cases, G_N_ELEMENTS(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        policy_test(values_cross_to_json_and_back),
        policy_test(what_json_cannot_hold_is_refused),
        policy_test(text_helpers_know_unicode),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
