#include "script/sandbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The message handler stays at the bottom of the stack between jobs. */
#define HANDLER 1
#define FRAMES_SEARCHED 8

struct held {
    void *thing;
    GDestroyNotify release;
};

struct job {
    void (*run)(lua_State *lua, void *context);
    void *context;
};

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
    struct sandbox *sandbox = context;
    size_t before = block != NULL ? old_size : 0;
    void *moved = NULL;

    if (size > before && sandbox->memory_used + (size - before) > sandbox->memory_max)
        return NULL;
    if (size == 0)
        free(block);
    else if ((moved = block != NULL ? realloc(block, size) : malloc(size)) == NULL)
        return NULL;
    sandbox->memory_used += size - before;
    return moved;
}

/* Allocates nothing, and builds no traceback: luaL_traceback overruns its stack in Lua 5.4.4. */
static int note_place(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    lua_Debug frame;

    for (int level = 0; level < FRAMES_SEARCHED && lua_getstack(lua, level, &frame); level++) {
        lua_getinfo(lua, "Sl", &frame);
        if (frame.currentline > 0) {
            g_snprintf(sandbox->place, sizeof sandbox->place, "%s:%d", frame.short_src, frame.currentline);
            break;
        }
    }
    return 1;
}

struct sandbox *sandbox_new(size_t memory_max)
{
    struct sandbox *sandbox = g_new0(struct sandbox, 1);

    sandbox->memory_max = memory_max;
    sandbox->held = g_array_new(FALSE, FALSE, sizeof(struct held));
    sandbox->lua = lua_newstate(allocate, sandbox);
    if (sandbox->lua == NULL)
        g_error("no memory for a Lua state");
    *(struct sandbox **)lua_getextraspace(sandbox->lua) = sandbox;
    lua_pushcfunction(sandbox->lua, note_place);
    return sandbox;
}

void sandbox_free(struct sandbox *sandbox)
{
    if (sandbox == NULL)
        return;
    lua_close(sandbox->lua);
    g_array_unref(sandbox->held);
    g_free(sandbox);
}

void *sandbox_hold(lua_State *lua, void *thing, GDestroyNotify release)
{
    struct held held = { thing, release };

    g_array_append_val(sandbox_of(lua)->held, held);
    return thing;
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *sandbox_hold_json(lua_State *lua, json_t *value)
{
    return sandbox_hold(lua, value, release_json);
}

static void release_down_to(struct sandbox *sandbox, guint count)
{
    while (sandbox->held->len > count) {
        struct held last = g_array_index(sandbox->held, struct held, sandbox->held->len - 1);

        g_array_set_size(sandbox->held, sandbox->held->len - 1);
        last.release(last.thing);
    }
}

void sandbox_release(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);

    release_down_to(sandbox, sandbox->held->len - 1);
}

int sandbox_pcall(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    guint held = sandbox->held->len;

    luaL_checkany(lua, 1);
    int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);
    release_down_to(sandbox, held);
    sandbox->out_of_memory |= status == LUA_ERRMEM;
    if (sandbox->out_of_memory || sandbox->deadline.passed)
        return lua_error(lua);
    luaL_checkstack(lua, 1, NULL);
    lua_pushboolean(lua, status == LUA_OK);
    lua_insert(lua, 1);
    return lua_gettop(lua);
}

static const char *advice_for(const char *message)
{
    static const struct {
        const char *symptom;
        const char *advice;
    } known[] = {
        { "(global 'os')", "; scripts have no os library: freshet.now() gives the time" },
        { "(global 'io')", "; scripts have no io library: print() writes to the log" },
        { "(global 'env')", "; only the configuration can read env: pass the value as an option" },
        { "(global 'xpcall')", "; scripts have no xpcall: use pcall" },
        { "(global 'coroutine')", "; scripts have no coroutines" },
        { "(global 'load')", "; scripts cannot load code, except with require" },
        { "(global 'dofile')", "; scripts cannot load code, except with require" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strstr(message, known[i].symptom) != NULL)
            return known[i].advice;
    return "";
}

static bool starts_with_place(const char *message)
{
    const char *colon = memchr(message, ':', strnlen(message, LUA_IDSIZE + 1));
    size_t digits = colon != NULL ? strspn(colon + 1, "0123456789") : 0;

    return digits > 0 && colon[1 + digits] == ':';
}

static enum outcome explain_failure(struct sandbox *sandbox, const char *origin, struct error *err)
{
    lua_State *lua = sandbox->lua;
    const char *place = sandbox->place[0] != '\0' ? sandbox->place : origin;
    const char *message =
        lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "threw a value that is not a string";

    if (sandbox->out_of_memory) {
        fail(err, ERROR_UNAVAILABLE, "%s: ran out of memory (script_memory allows %zu KB for all scripts)",
             place, sandbox->memory_max / 1024);
        return OUTCOME_OVER_BUDGET;
    }
    if (sandbox->deadline.stint_spent) {
        fail(err, ERROR_UNAVAILABLE,
             "%s: ran out of time (the hooks of one request may take %d times script_time, %g ms of CPU);"
             " make them faster, or ask for less at once",
             place, STINT_ALLOWANCES, (double)sandbox->deadline.allowance * STINT_ALLOWANCES / 1000);
        return OUTCOME_OVER_BUDGET;
    }
    if (sandbox->deadline.passed) {
        fail(err, ERROR_UNAVAILABLE, "%s: ran out of time (%s %g ms of CPU); look for an endless loop", place,
             sandbox->loading ? "loading may take" : "script_time allows",
             (double)sandbox->deadline.allowance / 1000);
        return OUTCOME_OVER_BUDGET;
    }
    if (starts_with_place(message))
        fail(err, ERROR_INTERNAL, "%.600s%s", message, advice_for(message));
    else
        fail(err, ERROR_INTERNAL, "%s: %.600s", place, message);
    return OUTCOME_FAILED;
}

static int enter_job(lua_State *lua)
{
    const struct job *job = lua_touserdata(lua, 1);

    lua_settop(lua, 0);
    job->run(lua, job->context);
    return 0;
}

enum outcome sandbox_run(struct sandbox *sandbox, int64_t time, void (*job)(lua_State *lua, void *context),
                         void *context, const char *origin, struct error *err)
{
    lua_State *lua = sandbox->lua;

    if (sandbox->running || !deadline_start(&sandbox->deadline, lua, time)) {
        fail(err, ERROR_INTERNAL, "%s: cannot run: %s", origin,
             sandbox->running ? "another hook is running" : g_strerror(errno));
        return OUTCOME_FAILED;
    }
    sandbox->running = true;
    sandbox->out_of_memory = false;
    sandbox->place[0] = '\0';
    sandbox->job++;
    lua_pushcfunction(lua, enter_job);
    lua_pushlightuserdata(lua, &(struct job){ job, context });
    int status = lua_pcall(lua, 1, 0, HANDLER);
    deadline_stop(&sandbox->deadline);
    sandbox->running = false;
    release_down_to(sandbox, 0);
    if (status == LUA_OK)
        return OUTCOME_DONE;

    sandbox->out_of_memory |= status == LUA_ERRMEM;
    enum outcome outcome = explain_failure(sandbox, origin, err);
    lua_settop(lua, HANDLER);
    if (sandbox->out_of_memory)
        lua_gc(lua, LUA_GCCOLLECT);
    return outcome;
}
