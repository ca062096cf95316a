#include "script/script.h"

#include "base/json.h"
#include "base/log.h"
#include "script/bridge.h"

#include <inttypes.h>
#include <time.h>

/* Reading the clock twice would cost a fifth of a short hook. Prime, so as not to keep step with pages. */
#define TIMED_EVERY 61

struct task {
    struct policy *policy;
    struct script *script;
};

struct call {
    const struct callback *callback;
    void (*push)(lua_State *lua, const void *facts);
    const void *facts;
    json_t *answer;
};

/* Pops a value into a slot of the registry, which it reserves if `*slot` is 0. */
static void store(lua_State *lua, int *slot)
{
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        lua_pushboolean(lua, false);
    }
    if (*slot == 0)
        *slot = luaL_ref(lua, LUA_REGISTRYINDEX);
    else
        lua_rawseti(lua, LUA_REGISTRYINDEX, *slot);
}

static void run_file(lua_State *lua, void *context)
{
    const struct task *task = context;

    loader_push_globals(lua, task->policy->loader);
    loader_run(lua, task->script->source);
    if (!lua_istable(lua, -1))
        luaL_error(lua, "must return a table of hooks; end it with `return script`");
    if (task->script->declared == NULL)
        task->script->declared = bridge_read_declarations(lua, -1);
    store(lua, &task->script->table_slot);
}

static void bind_callback(lua_State *lua, struct callback *callback)
{
    lua_Debug function;

    lua_rawgeti(lua, LUA_REGISTRYINDEX, callback->script->table_slot);
    for (char **key = callback->keys; *key != NULL; key++) {
        lua_getfield(lua, -1, *key);
        lua_remove(lua, -2);
    }
    if (!lua_isfunction(lua, -1))
        luaL_error(lua, "%s is no longer a function", callback->name);
    lua_pushvalue(lua, -1);
    lua_getinfo(lua, ">S", &function);
    g_free(callback->place);
    callback->place = function.linedefined > 0
                          ? g_strdup_printf("%s:%d", function.short_src, function.linedefined)
                          : g_strdup(callback->script->source->label);
    store(lua, &callback->slot);
}

static void bind_all(lua_State *lua, void *context)
{
    struct script *script = ((const struct task *)context)->script;

    bridge_push(lua, script->options);
    store(lua, &script->options_slot);
    for (guint i = 0; i < script->callbacks->len; i++)
        bind_callback(lua, script->callbacks->pdata[i]);
}

static void unbind_all(lua_State *lua, void *context)
{
    struct script *script = ((const struct task *)context)->script;

    lua_pushnil(lua);
    store(lua, &script->table_slot);
    lua_pushnil(lua);
    store(lua, &script->options_slot);
    for (guint i = 0; i < script->callbacks->len; i++) {
        lua_pushnil(lua);
        store(lua, &((struct callback *)script->callbacks->pdata[i])->slot);
    }
}

static bool run_task(struct policy *policy, struct script *script, void (*job)(lua_State *, void *),
                     struct error *err)
{
    return sandbox_run(policy->loader->sandbox, LOAD_TIME, job, &(struct task){ policy, script },
                       script->source->label, err) == OUTCOME_DONE;
}

static void free_callback(void *data)
{
    struct callback *callback = data;

    g_strfreev(callback->keys);
    g_free(callback->name);
    g_free(callback->place);
    g_free(callback->last_error);
    g_free(callback);
}

struct script *script_start(struct policy *policy, const char *name, const struct source *source,
                            struct error *err)
{
    struct script *script = g_new0(struct script, 1);

    script->name = name;
    script->source = source;
    script->callbacks = g_ptr_array_new_with_free_func(free_callback);
    g_ptr_array_add(policy->scripts, script);
    return run_task(policy, script, run_file, err) ? script : NULL;
}

void script_free(void *data)
{
    struct script *script = data;

    json_decref(script->declared);
    json_decref(script->options);
    json_decref(script->shown_options);
    g_ptr_array_unref(script->callbacks);
    g_free(script);
}

struct callback *script_add_callback(struct script *script, const char *const *keys)
{
    struct callback *callback = g_new0(struct callback, 1);

    callback->script = script;
    callback->keys = g_strdupv((char **)keys);
    callback->name = g_strjoinv(".", callback->keys);
    /* An answer's `set` is at the level of an activity. */
    callback->answer_depth = JSON_DEPTH_MAX + 1;
    g_ptr_array_add(script->callbacks, callback);
    return callback;
}

bool script_bind(struct policy *policy, struct script *script, struct error *err)
{
    return run_task(policy, script, bind_all, err);
}

/* What a script has piled up in its variables would starve every later call, and nothing tells whose it is.
 * The hooks of one that fails to start again stay unbound, and so throw. */
static void restart_if_hoarding(struct policy *policy)
{
    struct sandbox *sandbox = policy->loader->sandbox;
    struct error err;

    if (sandbox->memory_used <= (policy->memory_at_start + sandbox->memory_max) / 2)
        return;
    log_line(LOG_WARNING, "scripts keep %zu KB between calls; starting them afresh",
             sandbox->memory_used / 1024);

    /* Even letting go may take a little memory. */
    sandbox->memory_max = SIZE_MAX / 2;
    for (guint i = 0; i < policy->scripts->len; i++)
        run_task(policy, policy->scripts->pdata[i], unbind_all, &err);
    lua_gc(sandbox->lua, LUA_GCCOLLECT);
    sandbox->memory_max = policy->config->script_memory;

    sandbox->loading = true;
    for (guint i = 0; i < policy->scripts->len; i++)
        if (!run_task(policy, policy->scripts->pdata[i], run_file, &err) ||
            !script_bind(policy, policy->scripts->pdata[i], &err))
            log_line(LOG_ERROR, "%s", err.detail);
    sandbox->loading = false;
}

static void count_failure(struct callback *callback, const struct error *err)
{
    int64_t now = g_get_monotonic_time();
    uint64_t unlogged = callback->failures++ - callback->failures_logged;

    g_free(callback->last_error);
    callback->last_error = g_strdup(err->detail);
    if (callback->failures_logged > 0 && now - callback->logged_at < SECOND)
        return;
    if (unlogged > 0)
        log_line(LOG_ERROR, "%s (and %" PRIu64 " more failures since the last line)", err->detail, unlogged);
    else
        log_line(LOG_ERROR, "%s", err->detail);
    callback->failures_logged = callback->failures;
    callback->logged_at = now;
}

bool callback_blame(struct callback *callback, struct error *err)
{
    fail(err, ERROR_INTERNAL, "%s: %s gave a bad answer: %s", callback->place, callback->name, err->detail);
    count_failure(callback, err);
    return false;
}

static void make_call(lua_State *lua, void *context)
{
    struct call *call = context;

    lua_rawgeti(lua, LUA_REGISTRYINDEX, call->callback->slot);
    if (call->push != NULL)
        call->push(lua, call->facts);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, call->callback->script->options_slot);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    call->answer = bridge_read(lua, 1, "answer", call->callback->answer_depth);
}

static int64_t nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * SECOND + now.tv_nsec;
}

bool callback_run(struct policy *policy, struct callback *callback,
                  void (*job)(lua_State *lua, void *context), void *context, struct error *err)
{
    struct sandbox *sandbox = policy->loader->sandbox;
    bool timed = callback->calls++ < TIMED_EVERY || callback->calls % TIMED_EVERY == 0;
    int64_t start = timed ? nanoseconds() : 0;
    enum outcome outcome =
        sandbox_run(sandbox, policy->config->script_time, job, context, callback->place, err);

    if (outcome == OUTCOME_DONE && timed) {
        callback->timed_calls++;
        callback->timed_nanoseconds += nanoseconds() - start;
    }
    if (outcome == OUTCOME_DONE)
        return true;
    fail(err, err->kind, "%s (in %s)", err->detail, callback->name);
    count_failure(callback, err);
    if (outcome == OUTCOME_OVER_BUDGET && sandbox->out_of_memory && !sandbox->loading)
        restart_if_hoarding(policy);
    return false;
}

json_t *callback_call(struct policy *policy, struct callback *callback,
                      void (*push)(lua_State *lua, const void *facts), const void *facts, struct error *err)
{
    struct call call = { callback, push, facts, NULL };

    return callback_run(policy, callback, make_call, &call, err) ? call.answer : NULL;
}
