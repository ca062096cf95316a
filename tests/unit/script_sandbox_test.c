#include "script_fixture.h"

#include <unistd.h>

/* `code` runs for the reader "hog" only. */
static void assert_stopped(struct fixture *f, const char *settings, const char *code, const char *reason)
{
    g_autofree char *hook = g_strdup_printf(
        "if reader.id ~= 'hog' then return #('x'):rep(100000) > 0 end\n %s\n return true", code);

    load_visible(f, settings, hook);
    for (int round = 0; round < 2; round++) {
        enum verdict verdict = ask_visible(f, "hog");

        assert_holds(verdict == VERDICT_OVER_BUDGET ? f->err.detail : code, reason);
        assert_holds(f->err.detail, "a.lua:");
        assert_int_equal(f->err.kind, ERROR_UNAVAILABLE);
        assert_int_equal(ask_visible(f, "ann"), VERDICT_YES);
    }
}

POLICY_TEST(endless_work_costs_one_call)
{
    static const char *const endless[] = {
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "local function again() return again() end again()",
        "while true do tostring(setmetatable({}, { __tostring = function() while true do end end })) end",
        "table.concat(setmetatable({}, { __index = table.concat }), '', 1, 1 << 60)",
        "local t, s = {}, ('x'):rep(1e7) for i = 1, 1e5 do t[i] = s end table.sort(t)",
        "local s = ('x'):rep(1e6) while true do s:upper() end",
        "local _ = ('a'):rep(100):match(('.-'):rep(12) .. 'b')",
        "local _ = ('a' .. (' '):rep(1e6) .. 'b'):match('^%s*(.-)%s*$')",
        "local _ = ('a'):rep(1e6):find('%w+@')",
        "for _ in ('a'):rep(1e6):gmatch('a*b') do end",
        "local _ = ('('):rep(1e6):gsub('%b()', '')",
        "local _ = ('a'):rep(1e6):gsub('', ('%0'):rep(1e6))",
        "while true do freshet.words(('\\u{fdfa}'):rep(3e5)) end",
        "while true do pcall(string.match, ('a'):rep(1e5), '.-.-.-b') end",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(endless); i++)
        assert_stopped(f, "script_time = '20ms'", endless[i], "ran out of time");
}

POLICY_TEST(the_error_names_the_line_of_an_endless_loop)
{
    load_visible(f, "", "\n\nwhile true do end\n");
    assert_fails(f, ask_visible(f, NULL) != VERDICT_OVER_BUDGET, "a.lua:3: ran out of time (script_time");
}

POLICY_TEST(hogging_memory_costs_one_call)
{
    static const char *const hogs[] = {
        "local t = {} while true do t[#t + 1] = {} end",
        "local s = 'x' while true do s = s .. s end",
        "pcall(string.rep, 'x', 1 << 30)",
        "pcall(pcall, function() local t = {} while true do t = { t } end end)",
        "pcall(string.gsub, ('x'):rep(1e4), '.', ('y'):rep(1e4))",
        "local function deep() return 1 + deep() end deep()",
        "while true do kept = { kept } end",
        "while true do hoard = { hoard } end",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(hogs); i++)
        assert_stopped(f, "script_time = '1m', script_memory = '2MB'", hogs[i], "ran out of memory");
}

POLICY_TEST(a_restart_after_hoarding_uses_the_text_that_was_loaded)
{
    load_visible(f, "script_time = '1m', script_memory = '1MB'",
                 "while reader.id do kept = { kept } end return kept == nil");
    write_file(f, "a.lua", "error('edited since')");
    assert_int_equal(ask_visible(f, "hog"), VERDICT_OVER_BUDGET);
    assert_int_equal(ask_visible(f, NULL), VERDICT_YES);
}

POLICY_TEST(loading_has_budgets_too)
{
    assert_fails(f, load_config(f, "while true do end"), "freshet.lua:1: ran out of time");
    assert_fails(f, load_scripts(f, "", "\nwhile true do end", NULL), "a.lua:2: ran out of time");
    assert_fails(f, load_scripts(f, "script_memory = '1MB'", "local s = ('x'):rep(2e6) return {}", NULL),
                 "ran out of memory");
}

POLICY_TEST(what_could_not_be_stopped_is_refused)
{
    static const char *const refused[][2] = {
        { "setmetatable({}, { __gc = print })", "cannot use __gc" },
        { "setmetatable({}, { __mode = 'k' })", "cannot use __mode" },
        { "setmetatable({}, { __close = print })", "cannot use __close" },
        { "setmetatable({}, { __len = print })", "cannot use __len" },
        { "table.move({}, 1, 1 << 50, 2)", "more than 1000000 items" },
        { "local t = {} for i = 50, 0, -1 do t[1 << i] = 1 end table.insert(t, 1, 1)", "1000000 items" },
        { "local t = {} for i = 50, 0, -1 do t[1 << i] = 1 end table.remove(t, 1)", "1000000 items" },
        { "for _ in utf8.codes('a\\x80') do end", "invalid UTF-8" },
        { "local function deep() return (('a'):gsub('a', deep)) end deep()", "stack overflow" },
        { "os.exit()", "freshet.now() gives the time" },
        { "error({})", "a.lua:1: threw a value that is not a string" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_fails(f, run_lua(f, refused[i][0]), refused[i][1]);
}

POLICY_TEST(there_is_no_way_out)
{
    assert_succeeds(f, run_lua(f, "for name in ('io os debug package coroutine load loadfile dofile xpcall "
                                  "collectgarbage warn env'):gmatch('%S+') do assert(not _G[name], name) end "
                                  "assert(not string.dump and not ('').dump and not math.randomseed)"));
    assert_fails(f, load_scripts(f, "", "\x1bLuaT", NULL), "attempt to load a binary chunk");
}

POLICY_TEST(honest_code_works)
{
    static const char *const honest[] = {
        "assert(#('  ' .. ('some words '):rep(800)):match('^%s*(.-)%s*$') == 8799)",
        "assert(select(2, ('write to ann@example.org '):rep(300):gsub('%w+@%w+%.%w+', '')) == 300)",
        "assert(not ('a'):rep(4e5):find(('a'):rep(2e5) .. 'b', 1, true))",
        "assert(('').rep('', 1 << 50) == '' and ('ab'):rep(2, '-') == 'ab-ab')",
        "local t = { 3, 1 } table.insert(t, 2) table.sort(t) assert(table.concat(t) == '123')",
        "assert(select(2, pcall(error, 'caught')) == 'caught' and select(3, pcall(table.unpack, { 1, 2 })) "
        "== 2)",
        "local c = { n = 1 } c.__index = c local o = setmetatable({}, c) assert(o.n == 1 and getmetatable(o) "
        "== c)",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(honest); i++)
        assert_succeeds(f, run_lua(f, honest[i]));
}

POLICY_TEST(a_table_cannot_be_made_weak_afterwards)
{
    assert_succeeds(f, run_lua(f, "local meta = {} local t = setmetatable({ {} }, meta) meta.__mode = 'v' "
                                  "for _ = 1, 1e5 do local _ = {} end assert(t[1])"));
}

POLICY_TEST(scripts_cannot_disturb_one_another)
{
    static const char vandal[] =
        "shared, string.upper, table.concat, require('lib').n = 1, nil, nil, 2\n"
        "assert(not getmetatable('') and not getmetatable(freshet) and not getmetatable(freshet.array()))\n"
        "assert(not pcall(function() freshet.trim = nil end) and not pcall(rawset, freshet, 'trim', 1))\n"
        "return { visible = function(activity, reader)\n"
        "  activity.tags[1] = 'changed'\n"
        "  return not (getmetatable(activity) or pcall(function() reader.id = 'x' end)\n"
        "    or pcall(function() activity.tags = 1 end) or pcall(setmetatable, reader, {}))\n"
        "end }";
    static const char victim[] =
        "local lib = require('lib')\n"
        "return { visible = function(activity, reader)\n"
        "  return shared == nil and string.upper('a') == ('a'):upper() and lib.n == 1\n"
        "    and table.concat(activity.tags) == 'ab' and reader.id == 'bob'\n"
        "end }";
    struct record activity = record_of("{\"tags\":[\"a\",\"b\"]}");

    write_file(f, "lib.lua", "return { n = 1 }");
    assert_succeeds(f, load_scripts(f, "", vandal, victim));
    assert_succeeds(f, policy_visible(f->policy, &activity, "bob", &f->err) == VERDICT_YES);
}

POLICY_TEST(require_loads_each_module_once_and_only_while_loading)
{
    g_mkdir(path_in(f, "lib"), 0700);

    const char *module = write_file(f, "lib/rules.lua", "return {}");
    assert_succeeds(f, load_scripts(f, "",
                                    "local rules = require 'lib.rules' assert(require 'freshet' == freshet)\n"
                                    "return { visible = function(_, reader)\n"
                                    "  return require(reader.id) == rules end }",
                                    NULL));
    assert_true(g_strv_contains(policy_files(f->policy), module));
    assert_int_equal(ask_visible(f, "lib.rules"), VERDICT_YES);
    assert_fails(f, ask_visible(f, "b") != VERDICT_NO, "require it at the top");
}

POLICY_TEST(require_stays_in_the_folder)
{
    g_mkdir(path_in(f, "inner"), 0700);
    assert_int_equal(symlink(write_file(f, "outside.lua", "return {}"), path_in(f, "inner/link.lua")), 0);
    write_file(f, "inner/loop.lua", "return require 'loop'");

    static const char *const refused[][2] = {
        { "return require '../outside'", "is not a module's name" },
        { "return require '/outside'", "is not a module's name" },
        { "return require 'link'", "leads out of" },
        { "return require 'loop'", "requires itself" },
        { "return require 'missing'", "missing.lua: No such file" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_fails(f, load_path(f, write_file(f, "inner/freshet.lua", refused[i][0])), refused[i][1]);
}

static void *load_a_loop(void *f)
{
    load_visible(f, "script_time = '10ms'", "while true do end");
    return NULL;
}

static guint count_timers(void)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents("/proc/self/timers", &text, NULL, NULL))
        skip();

    g_auto(GStrv) parts = g_strsplit(text, "ClockID", -1);
    return g_strv_length(parts);
}

POLICY_TEST(a_policy_outlives_the_thread_that_loaded_it_and_the_timer_does_not)
{
    g_thread_join(g_thread_new("load", load_a_loop, f));
    assert_int_equal(ask_visible(f, NULL), VERDICT_OVER_BUDGET);

    guint timers = count_timers();
    g_thread_join(g_thread_new("load", load_a_loop, f));
    assert_int_equal(count_timers(), timers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        policy_test(endless_work_costs_one_call),
        policy_test(the_error_names_the_line_of_an_endless_loop),
        policy_test(hogging_memory_costs_one_call),
        policy_test(a_restart_after_hoarding_uses_the_text_that_was_loaded),
        policy_test(loading_has_budgets_too),
        policy_test(what_could_not_be_stopped_is_refused),
        policy_test(there_is_no_way_out),
        policy_test(honest_code_works),
        policy_test(a_table_cannot_be_made_weak_afterwards),
        policy_test(scripts_cannot_disturb_one_another),
        policy_test(require_loads_each_module_once_and_only_while_loading),
        policy_test(require_stays_in_the_folder),
        policy_test(a_policy_outlives_the_thread_that_loaded_it_and_the_timer_does_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
