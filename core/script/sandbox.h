/* A Lua state with a cap on its memory, and the one way to run code in it.
 *
 * Lua errors unwind with longjmp. In this folder a function that takes a lua_State may raise, so it runs
 * only inside a job, and gives what it allocates to sandbox_hold. */
#pragma once

#include "base/error.h"
#include "script/deadline.h"

#include <glib.h>
#include <jansson.h>
#include <lauxlib.h>

struct sandbox {
    lua_State *lua;
    size_t memory_used;
    size_t memory_max;
    bool loading; /* files may be read, and the host's functions may not be called */
    bool running;
    bool out_of_memory; /* in the latest job */
    uint64_t job;       /* counts jobs, so that what was lent to one can expire */
    struct deadline deadline;
    GArray *held;
    char place[LUA_IDSIZE + 16]; /* file:line of the latest error, or "" */
    int64_t print_second;
    int print_count; /* lines printed in that second */
};

enum outcome { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_OVER_BUDGET };

struct sandbox *sandbox_new(size_t memory_max);
void sandbox_free(struct sandbox *sandbox);

/* Runs `job` on an empty stack, for at most `time` microseconds of CPU. A throw is an ERROR_INTERNAL, and
 * going over a budget an ERROR_UNAVAILABLE. The error starts with the file and line at fault, or with
 * `origin` if Lua does not know them. */
enum outcome sandbox_run(struct sandbox *sandbox, int64_t time, void (*job)(lua_State *lua, void *context),
                         void *context, const char *origin, struct error *err);

static inline struct sandbox *sandbox_of(lua_State *lua)
{
    return *(struct sandbox **)lua_getextraspace(lua);
}

/* What is held is released if an error unwinds past it. Both return what they were given. */
void *sandbox_hold(lua_State *lua, void *thing, GDestroyNotify release);
json_t *sandbox_hold_json(lua_State *lua, json_t *value);

/* Releases the thing held last. */
void sandbox_release(lua_State *lua);

/* The scripts' pcall, which catches everything but the end of a budget. */
int sandbox_pcall(lua_State *lua);
