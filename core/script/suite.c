#include "script/suite.h"

#include "script/bridge.h"
#include "script/loader.h"

#define HARNESS_PATH "scripts/testing/harness.lua"

/* CPU time for one test, with what it has the server do. */
#define TEST_TIME (10 * SECOND)

struct suite {
    struct loader *loader;
    const struct source *harness;
    const struct source *tests;
    json_t *names;
    int run_slot; /* the harness's `run`, in Lua's registry */
    size_t next;
};

static void declare_tests(lua_State *lua, void *context)
{
    enum { HARNESS = 1, GLOBALS };
    static const char *const given[] = { "test", "expect" };
    struct suite *suite = context;

    loader_push_globals(lua, suite->loader);
    loader_run(lua, suite->harness);
    loader_push_globals(lua, suite->loader);
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++) {
        lua_getfield(lua, HARNESS, given[i]);
        lua_setfield(lua, GLOBALS, given[i]);
    }
    loader_run(lua, suite->tests);
    lua_getfield(lua, HARNESS, "run");
    suite->run_slot = luaL_ref(lua, LUA_REGISTRYINDEX);
    lua_getfield(lua, HARNESS, "names");
    suite->names = bridge_read(lua, lua_gettop(lua), "the tests' names", BRIDGE_DEPTH_MAX);
}

struct suite *suite_load(const char *path, const struct host *host, struct error *err)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    g_autofree char *harness = g_build_filename(host->home, HARNESS_PATH, NULL);
    struct suite *suite = g_new0(struct suite, 1);

    suite->loader = loader_new(folder, host, err);
    if (suite->loader == NULL || (suite->harness = loader_read(suite->loader, harness, err)) == NULL ||
        (suite->tests = loader_read(suite->loader, absolute, err)) == NULL ||
        sandbox_run(suite->loader->sandbox, LOAD_TIME, declare_tests, suite, suite->tests->label, err) !=
            OUTCOME_DONE) {
        suite_free(suite);
        return NULL;
    }
    suite->loader->sandbox->loading = false;
    return suite;
}

void suite_free(struct suite *suite)
{
    if (suite == NULL)
        return;
    loader_free(suite->loader);
    json_decref(suite->names);
    g_free(suite);
}

const json_t *suite_names(const struct suite *suite)
{
    return suite->names;
}

static void run_test(lua_State *lua, void *context)
{
    const struct suite *suite = context;

    lua_rawgeti(lua, LUA_REGISTRYINDEX, suite->run_slot);
    lua_pushinteger(lua, (lua_Integer)suite->next + 1);
    lua_call(lua, 1, 0);
}

bool suite_run(struct suite *suite, size_t index, struct error *err)
{
    struct sandbox *sandbox = suite->loader->sandbox;

    suite->next = index;
    enum outcome outcome = sandbox_run(sandbox, TEST_TIME, run_test, suite, suite->tests->label, err);
    /* The sandbox would blame a setting that is only for hooks. */
    if (outcome == OUTCOME_OVER_BUDGET)
        fail(err, err->kind, "%s: the test ran out of %s",
             *sandbox->place ? sandbox->place : suite->tests->label,
             sandbox->out_of_memory ? "memory" : "time; look for an endless loop");
    return outcome == OUTCOME_DONE;
}
