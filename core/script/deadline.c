#include "script/deadline.h"

#include "base/clock.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define TICK_SIGNAL SIGRTMIN
#define TICK_NANOSECONDS 5000000

/* Some versions of glibc lack this name. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

struct stint {
    volatile int64_t spent; /* microseconds */
};

static _Thread_local struct deadline *volatile watched;
static _Thread_local struct stint *volatile charged;
static _Thread_local int64_t last_tick;
static _Thread_local bool ticking;
static _Thread_local timer_t ticker;

static void interrupt(lua_State *lua, G_GNUC_UNUSED lua_Debug *event)
{
    lua_pushliteral(lua, "out of time");
    lua_error(lua);
}

/* lua_sethook is the one Lua function that is meant for signal handlers. Hooking calls as well stops a C
 * function that loops over other C functions, as table.sort does. */
static void expire(struct deadline *deadline)
{
    deadline->passed = true;
    lua_sethook(deadline->lua, interrupt, LUA_MASKCOUNT | LUA_MASKCALL, 1);
}

static int64_t thread_time(void)
{
    struct timespec spent;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return spent.tv_sec * SECOND + spent.tv_nsec / 1000;
}

static void on_tick(G_GNUC_UNUSED int number)
{
    struct deadline *deadline = watched;
    int64_t now = thread_time();

    if (deadline != NULL && charged != NULL)
        charged->spent += now - last_tick;
    last_tick = now;
    if (deadline == NULL)
        return;
    if (deadline->first_seen == 0)
        deadline->first_seen = now;
    else if (now - deadline->first_seen >= deadline->allowance)
        expire(deadline);
}

static void delete_ticker(void *timer)
{
    timer_delete(*(timer_t *)timer);
}

static bool start_ticker(void)
{
    static GPrivate at_thread_end = G_PRIVATE_INIT(delete_ticker);
    struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL };
    struct itimerspec period = { .it_interval.tv_nsec = TICK_NANOSECONDS,
                                 .it_value.tv_nsec = TICK_NANOSECONDS };
    sigset_t ticks;

    event.sigev_notify_thread_id = gettid();
    if (sigaction(TICK_SIGNAL, &action, NULL) != 0 ||
        timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &ticker) != 0)
        return false;
    g_private_set(&at_thread_end, &ticker);
    sigemptyset(&ticks);
    sigaddset(&ticks, TICK_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &ticks, NULL);
    last_tick = thread_time();
    timer_settime(ticker, 0, &period, NULL);
    ticking = true;
    return true;
}

bool deadline_start(struct deadline *deadline, lua_State *lua, int64_t allowance)
{
    if (!ticking && !start_ticker())
        return false;
    *deadline = (struct deadline){ .lua = lua, .allowance = allowance, .outer = watched };
    atomic_signal_fence(memory_order_seq_cst);
    watched = deadline;
    deadline->stint_spent = charged != NULL && charged->spent / STINT_ALLOWANCES >= allowance;
    if (deadline->stint_spent)
        expire(deadline);
    return true;
}

void deadline_stop(struct deadline *deadline)
{
    watched = deadline->outer;
    if (deadline->passed)
        lua_sethook(deadline->lua, NULL, 0, 0);
}

void stint_run(void (*work)(void *subject), void *subject)
{
    struct stint stint = { 0 };
    struct stint *outer = charged;

    atomic_signal_fence(memory_order_seq_cst);
    charged = &stint;
    work(subject);
    charged = outer;
}
