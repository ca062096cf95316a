/* A limit on the CPU time that a thread spends in Lua, at no cost to the calls that keep to it.
 *
 * Each thread that uses one gets a timer that ticks as the thread burns CPU, and is deleted when the thread
 * ends. A tick that finds a deadline passed sets a Lua hook, which raises at every instruction and call. */
#pragma once

#include <lua.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* How many times one call's allowance all the calls of a stint may take together. */
#define STINT_ALLOWANCES 40

/* Runs a stint: one request's unbroken hold on the thread. Ticks that land in Lua are charged to the
 * innermost one. Once it is spent, its further deadlines have passed as they start. */
void stint_run(void (*work)(void *subject), void *subject);

struct deadline {
    lua_State *lua;
    int64_t allowance;           /* microseconds */
    volatile int64_t first_seen; /* the thread's CPU time at the first tick; 0 before it */
    volatile sig_atomic_t passed;
    bool stint_spent; /* it had passed at the start, because of earlier calls */
    struct deadline *outer;
};

/* Fails, with errno set, if the thread cannot have a timer. Deadlines may nest; the innermost is watched. */
bool deadline_start(struct deadline *deadline, lua_State *lua, int64_t allowance);
void deadline_stop(struct deadline *deadline);

/* No hook interrupts a C function, so ours call this in any loop that a script can make long. */
static inline void deadline_poll(const struct deadline *deadline)
{
    if (deadline->passed) {
        lua_pushliteral(deadline->lua, "out of time");
        lua_error(deadline->lua);
    }
}
