#include "base/clock.h"

#include "script_fixture.h"

static char *describe(struct policy *policy)
{
    const struct config *config = policy_config(policy);
    json_auto_t *report = policy_report(policy);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%zu %s %s %d ", config->memory, config->http, config->tcp, config->watch);
    for (const struct group *g = config->groups; g < config->groups + config->group_count; g++)
        g_string_append_printf(text, "%s %d %d %d %d %d ", g->name, g->kind, g->read, g->write, g->inbox,
                               g->own != NULL);
    json_write(text, report);
    return g_string_free(text, FALSE);
}

POLICY_TEST(the_defaults_are_those_of_the_shipped_file)
{
    assert_succeeds(f, load_path(f, "conf/freshet.lua"));
    g_autofree char *shipped = describe(f->policy);
    assert_succeeds(f, load_config(f, "return {}"));
    g_autofree char *defaults = describe(f->policy);
    assert_string_equal(defaults, shipped);
}

POLICY_TEST(settings_are_read_and_outlive_their_policy)
{
    g_setenv("FRESHET_TEST_MEMORY", "1.5 GiB", TRUE);
    assert_succeeds(f,
                    load_config(f, "return { memory = env.FRESHET_TEST_MEMORY, data = 'store', watch = true,"
                                   "  script_time = '2s', script_memory = 2 ^ 21, author_prefixes = { 'u/' },"
                                   "  feeds = { a = {}, a1 = { own = 'a', inbox = 0, depth = 400 / 2 },"
                                   "    a_ = { read = 'any', max_age = '1h', followers_see_last = 5 } } }"));

    const struct config *config = config_ref(policy_config(f->policy));
    policy_free(g_steal_pointer(&f->policy));
    assert_int_equal(config->memory, 1536 << 20);
    assert_string_equal(config->data, path_in(f, "store"));
    assert_true(config->watch);
    assert_int_equal(config->script_time, 2 * SECOND);
    assert_int_equal(config->script_memory, 2 << 20);
    assert_int_equal(config_group(config, "a:1")->inbox, 400);
    assert_int_equal(config_group(config, "a:1")->read, AUDIENCE_SERVER);
    assert_int_equal(config_group(config, "a1")->inbox, 0);
    assert_int_equal(config_group(config, "a1")->depth, 200);
    assert_string_equal(config_group(config, "a1:x")->own, "a");
    assert_int_equal(config_group(config, "a_:x")->max_age, 3600 * SECOND);
    assert_int_equal(config_group(config, "a_:x")->followers_see_last, 5);
    assert_null(config_group(config, "a2:x"));
    assert_null(config_group(config, ""));
    assert_string_equal(config_author(config, "U/ann"), "ann");
    assert_string_equal(config_author(config, "SU:ann"), "SU:ann");
    config_unref(config);
}

POLICY_TEST(a_mistake_in_the_configuration_is_named_with_its_line_and_fix)
{
    static const char *const mistakes[][2] = {
        { "return {\n-- memroy\nmemroy = 1 }",
          "freshet.lua:3: memroy is an unknown key; did you mean \"memory\"" },
        { "return { feeds = {\na = {},\nb = {\nraed = 'any' } } }",
          "freshet.lua:4: feeds.b.raed is an unknown" },
        { "return { feeds = { a = { read = 'onwer' } } }", "did you mean \"owner\"" },
        { "return { feeds = { a = { own = 'usr' }, user = {} } }", "did you mean \"user\"" },
        { "return { feeds = { a = { own = 'b' }, b = { kind = 'aggregated' } } }", "another flat group" },
        { "return { feeds = { ['a-b'] = {} } }", "is not a group's name" },
        { "return { feeds = { a = { inbox = -1 } } }", "feeds.a.inbox must be at least 0" },
        { "return { feeds = { a = { max_age = 30 } } }", "feeds.a.max_age must be a duration" },
        { "return { memory = '15KB' }", "at least 16KB" },
        { "return { memory = '1 gallon' }", "memory must be a number of bytes" },
        { "return { http = 'localhost' }", "http must be HOST:PORT" },
        { "return { scripts = { 'hybird' } }", "did you mean \"hybrid\"" },
        { "return { plugins = { 'hybrid' } }", "belongs under `scripts`" },
        { "return { scripts = { './gone.lua' } }", "gone.lua: No such file" },
        { "return { scripts = { { max = 1 } } }", "scripts[1] must be \"name\" or" },
        { "return { scripts = { { 'hybrid', treshold = 1 } } }", "did you mean \"threshold\"" },
        { "return { scripts = { { 'push', x = 1 } } }", "scripts.push.x is an unknown key" },
        { "return { scripts = { { 'follow_cap', max = 0 } } }", "scripts.follow_cap.max must be at least 1" },
        { "return {\n,", "freshet.lua:2:" },
        { "", "must return a table" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
        assert_fails(f, load_config(f, mistakes[i][0]), mistakes[i][1]);
}

POLICY_TEST(a_mistake_in_a_script_refuses_the_load)
{
    static const char *const mistakes[][2] = {
        { "local s = {}\nfunction s.visble() end\nreturn s",
          "a.lua:2: visble is an unknown key; did you mean" },
        { "return { visible = true }", "visible must be a function" },
        { "local s = {}", "a.lua: must return a table" },
        { "\nerror('half done')", "a.lua:2: half done" },
        { "freshet.echo(1)", "cannot be called while loading" },
        { "return { options = { n = { tpye = 'number' } } }", "did you mean \"type\"" },
        { "return { options = { n = { type = 'intger' } } }", "did you mean \"integer\"" },
        { "return { options = { n = { type = 'number', default = '1' } } }", "default must be a number" },
        { "return { options = { n = { type = 'string', min = 1 } } }", "has min or max" },
        { "return { options = { n = { required = true } } }", "freshet.lua:1: scripts.a.n is required" },
        { "return { types = { run = { feilds = {} } } }", "did you mean \"fields\"" },
        { "return { types = { run = { fields = { n = { privat = true } } } } }", "did you mean \"private\"" },
        { "return { types = { run = { fields = { actor = { private = true } } } } }", "built-in" },
        { "return { types = { ['*'] = { fields = { n = {} } }, run = { fields = { n = {} } } } }", "twice" },
        { "return { endpoints = { atom = { public = true } } }", "endpoints.atom.render is required" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
        assert_fails(f, load_scripts(f, "", mistakes[i][0], NULL), mistakes[i][1]);
}

POLICY_TEST(hooks_get_their_options_and_the_report_hides_text)
{
    write_file(
        f, "a.lua",
        "return { options = { key = { type = 'string' }, n = { type = 'integer', default = 2 },"
        "  mode = { one_of = { 'x', 'y' } } },"
        "  visible = function(_, _, o) return o.key == 'hunter2' and o.n == 2 and o.mode == 'y' end }");
    assert_succeeds(f, load_config(f, "return { scripts = { { './a.lua', key = 'hunter2', mode = 'y' } } }"));
    assert_int_equal(ask_visible(f, NULL), VERDICT_YES);

    json_auto_t *report = policy_report(f->policy);
    assert_json(json_object_get(json_array_get(report, 0), "options"),
                "{\"key\":\"(hidden)\",\"mode\":\"y\",\"n\":2}");
    assert_fails(f, load_config(f, "return { scripts = { { './a.lua', mode = 'z' } } }"),
                 "must be one of [\"x\",\"y\"]");
}

POLICY_TEST(the_shipped_policies_choose_push_or_pull)
{
    static const struct {
        const char *scripts;
        int64_t followers;
        bool pushes;
    } cases[] = {
        { "'push'", 1000000, true },  { "{ 'pull' }", 0, false },
        { "", 1000000, true },        { "'hybrid'", 10000, true },
        { "'hybrid'", 10001, false }, { "{ 'hybrid', threshold = 1 }", 2, false },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *config = g_strdup_printf("return { scripts = { %s } }", cases[i].scripts);
        struct feed_facts feed = { .name = "user:ann", .followers = cases[i].followers };

        assert_succeeds(f, load_config(f, config));
        assert_int_equal(policy_pushes(f->policy, &feed), cases[i].pushes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        policy_test(the_defaults_are_those_of_the_shipped_file),
        policy_test(settings_are_read_and_outlive_their_policy),
        policy_test(a_mistake_in_the_configuration_is_named_with_its_line_and_fix),
        policy_test(a_mistake_in_a_script_refuses_the_load),
        policy_test(hooks_get_their_options_and_the_report_hides_text),
        policy_test(the_shipped_policies_choose_push_or_pull),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
