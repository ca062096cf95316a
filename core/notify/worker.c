#include "notify/worker.h"

#include "base/json.h"
#include "notify/courier.h"
#include "notify/posting.h"
#include "notify/round.h"
#include "store/recipients.h"

#define PAUSE_AFTER_FAILURE SECOND

/* Timers follow a clock that stops while the machine sleeps and ignores steps of the system's time. */
#define LONGEST_SLEEP (60 * SECOND)

struct method_lane {
    struct worker *worker;
    char *method;
    int64_t next_due;
    int sending;
    bool in_round;
};

/* A message, from its claim until its report is on disk. */
struct attempt {
    GList link;
    struct method_lane *lane;
    struct claim claim;
    struct report report;
    char *detail;
    bool unreported; /* the store refused the report */
};

struct worker {
    struct engine *engine;
    struct courier *courier; /* NULL if nothing is sent out */
    GPtrArray *lanes;
    GQueue attempts;
    GString *reasons; /* the live ones, as JSON */
    struct event *timer;
    int64_t paused_until; /* by the monotonic clock */

    /* Chores, done one change at a time. */
    bool has_chores;
    bool in_chore;
    bool releases_held;
    bool releases_claims;
    bool has_unreported;
    bool stopped;
};

static void step(struct worker *worker);

static void pause_after_failure(struct worker *worker)
{
    worker->paused_until = g_get_monotonic_time() + PAUSE_AFTER_FAILURE;
}

static struct method_lane *lane_of(struct worker *worker, const char *method)
{
    for (guint i = 0; i < worker->lanes->len; i++)
        if (strcmp(((struct method_lane *)worker->lanes->pdata[i])->method, method) == 0)
            return worker->lanes->pdata[i];
    struct method_lane *lane = g_new(struct method_lane, 1);
    *lane = (struct method_lane){ .worker = worker, .method = g_strdup(method), .next_due = DUE_CLAIMED };
    g_ptr_array_add(worker->lanes, lane);
    return lane;
}

static int concurrency_of(const struct worker *worker, const char *method)
{
    if (strcmp(method, IN_APP) == 0)
        return ROUND_MAX;
    return worker->courier != NULL ? courier_concurrency(worker->courier, method) : 0;
}

bool worker_delivers(const struct worker *worker, const char *method)
{
    return concurrency_of(worker, method) > 0;
}

/* ---- Sending */

static void free_attempt(struct worker *worker, struct attempt *attempt)
{
    g_queue_unlink(&worker->attempts, &attempt->link);
    json_decref(attempt->claim.message);
    g_free(attempt->detail);
    g_free(attempt);
}

static void on_reported(struct change *change, void *context)
{
    struct attempt *attempt = context;
    struct worker *worker = attempt->lane->worker;

    if (change->refusal.kind == ERROR_NONE) {
        free_attempt(worker, attempt);
        return;
    }
    attempt->unreported = worker->has_unreported = true;
    pause_after_failure(worker);
    step(worker);
}

static void submit_report(struct attempt *attempt, const json_t *retired_tokens)
{
    struct engine *engine = attempt->lane->worker->engine;
    struct change *change = engine_change(engine);

    attempt->unreported = false;
    change_report(change, &attempt->report);
    if (json_array_size(retired_tokens) > 0) {
        g_autoptr(GString) tokens = g_string_new(NULL);

        json_write(tokens, retired_tokens);
        change_retire_push_tokens(change,
                                  json_string_value(json_object_get(attempt->claim.message, "user_id")),
                                  slice_of(tokens->str));
    }
    store_write(engine->store, change, on_reported, attempt);
}

static void on_delivered(void *context, const struct delivery *delivery)
{
    static const enum notification_status statuses[] = { [DELIVERY_SENT] = STATUS_SENT,
                                                         [DELIVERY_RETRY] = STATUS_SCHEDULED,
                                                         [DELIVERY_FAILED] = STATUS_FAILED,
                                                         [DELIVERY_SKIPPED] = STATUS_CANCELLED };
    struct attempt *attempt = context;

    attempt->detail = g_strdup(delivery->detail);
    attempt->report = (struct report){ attempt->claim.first, attempt->claim.number,
                                       statuses[delivery->status], delivery->retry_after, attempt->detail };
    attempt->lane->sending--;
    submit_report(attempt, delivery->retired_push_tokens);
    step(attempt->lane->worker);
}

static void on_round(void *context, const struct round_outcome *outcome)
{
    struct method_lane *lane = context;
    struct worker *worker = lane->worker;

    lane->in_round = false;
    lane->next_due = outcome->failure != NULL ? 0 : MIN(lane->next_due, outcome->next_due);
    if (outcome->failure != NULL)
        pause_after_failure(worker);
    for (size_t i = 0; i < outcome->claim_count; i++) {
        struct attempt *attempt = g_new(struct attempt, 1);

        *attempt = (struct attempt){ .link.data = attempt, .lane = lane, .claim = outcome->claims[i] };
        g_queue_push_tail_link(&worker->attempts, &attempt->link);
        lane->sending++;
        courier_send(worker->courier, lane->method, json_incref(attempt->claim.message), on_delivered,
                     attempt);
    }
    step(worker);
}

/* ---- Chores */

static void on_chore(struct change *change, void *context)
{
    struct worker *worker = context;

    worker->in_chore = false;
    if (change->refusal.kind == ERROR_NONE) {
        worker->releases_claims = false;
    } else {
        worker->releases_held = true;
        pause_after_failure(worker);
    }
    step(worker);
}

static void add_chores(struct worker *worker, struct db *db, struct change *change)
{
    struct posting posting;

    if (worker->releases_held &&
        notifications_need_release(db, worker->reasons->str, worker->releases_claims))
        change_release_notifications(change, worker->reasons->str, worker->releases_claims);
    else
        worker->releases_claims &= db_failed(db);
    worker->releases_held = db_failed(db);
    if (withdrawals_pending(db))
        change_continue_withdrawals(change);
    int64_t broadcast = broadcast_read_next(db, worker->reasons->str, &change->arena, &posting);
    if (broadcast != 0) {
        posting_plan(worker->engine, &posting, &change->arena);
        change_expand_broadcast(change, broadcast, &posting);
    }
}

static void start_chore(struct worker *worker)
{
    struct db *db = store_loop_db(worker->engine->store);
    struct change *change = engine_change(worker->engine);

    add_chores(worker, db, change);
    worker->in_chore = change->ops != NULL;
    worker->has_chores = worker->in_chore || db_failed(db);
    if (db_failed(db))
        pause_after_failure(worker);
    if (worker->in_chore)
        store_write(worker->engine->store, change, on_chore, worker);
    else
        change_free(change);
}

/* ---- Waking */

static void report_again(struct worker *worker)
{
    worker->has_unreported = false;
    for (const GList *link = worker->attempts.head; link != NULL; link = link->next)
        if (((struct attempt *)link->data)->unreported)
            submit_report(link->data, NULL);
}

/* Returns when a lane that has room next falls due. */
static int64_t start_rounds(struct worker *worker, int64_t now)
{
    int64_t next = DUE_CLAIMED;

    /* Until the claims of an earlier process are released, they cannot be told from this one's. */
    for (guint i = 0; !worker->releases_claims && i < worker->lanes->len; i++) {
        struct method_lane *lane = worker->lanes->pdata[i];
        int room = concurrency_of(worker, lane->method) - lane->sending;

        if (lane->in_round || room <= 0)
            continue;
        if (lane->next_due > now) {
            next = MIN(next, lane->next_due);
            continue;
        }
        lane->in_round = true;
        lane->next_due = DUE_CLAIMED;
        round_start(worker->engine, lane->method, MIN(room, ROUND_MAX), DUE_CLAIMED, on_round, lane);
    }
    return next;
}

static void sleep_for(struct worker *worker, int64_t time)
{
    evtimer_add(worker->timer, &((struct timeval){ time / SECOND, time % SECOND }));
}

static void step(struct worker *worker)
{
    const struct clock *clock = &worker->engine->clock;
    int64_t now = clock_now(clock);
    int64_t next = DUE_CLAIMED;

    if (worker->stopped)
        return;
    if (g_get_monotonic_time() >= worker->paused_until) {
        if (worker->has_unreported)
            report_again(worker);
        if (worker->has_chores && !worker->in_chore)
            start_chore(worker);
        next = start_rounds(worker, now);
    }
    if (g_get_monotonic_time() < worker->paused_until)
        sleep_for(worker, PAUSE_AFTER_FAILURE);
    else if (next < DUE_CLAIMED && clock->frozen == 0)
        sleep_for(worker, MIN(next - now, LONGEST_SLEEP));
}

static void on_timer(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *worker)
{
    step(worker);
}

static void hear_change(void *context, const struct change *change)
{
    struct worker *worker = context;
    bool sooner = false;

    for (const struct change_event *event = change->events; event != NULL; event = event->next) {
        if (event->kind != EVENT_DUE)
            continue;
        struct method_lane *lane = event->name != NULL ? lane_of(worker, event->name) : NULL;
        sooner |= lane == NULL || event->due < lane->next_due;
        if (lane != NULL)
            lane->next_due = MIN(lane->next_due, event->due);
        else
            worker->has_chores = true;
    }
    if (sooner)
        step(worker);
}

void worker_refresh(struct worker *worker)
{
    json_auto_t *reasons = policy_reason_names(worker->engine->policy);

    json_write(g_string_truncate(worker->reasons, 0), reasons);
    worker->has_chores = worker->releases_held = true;
    step(worker);
}

static void free_lane(void *lane)
{
    g_free(((struct method_lane *)lane)->method);
    g_free(lane);
}

struct worker *worker_new(struct engine *engine, bool sends_out)
{
    struct worker *worker = g_new(struct worker, 1);
    struct db *db = store_loop_db(engine->store);

    *worker = (struct worker){ .engine = engine,
                               .courier = sends_out ? courier_new(engine) : NULL,
                               .lanes = g_ptr_array_new_with_free_func(free_lane),
                               .reasons = g_string_new(NULL),
                               .timer = evtimer_new(engine->base, on_timer, worker),
                               .releases_claims = true };
    for (char *method = notifications_next_method(db, ""); method != NULL;) {
        struct method_lane *lane = lane_of(worker, method);

        g_free(method);
        lane->next_due = 0;
        method = notifications_next_method(db, lane->method);
    }
    store_observe(engine->store, hear_change, worker);
    worker_refresh(worker);
    return worker;
}

void worker_stop(struct worker *worker)
{
    worker->stopped = true;
}

bool worker_is_idle(const struct worker *worker)
{
    for (guint i = 0; i < worker->lanes->len; i++)
        if (((struct method_lane *)worker->lanes->pdata[i])->in_round)
            return false;
    return !worker->in_chore && worker->attempts.length == 0;
}

void worker_free(struct worker *worker)
{
    if (worker == NULL)
        return;
    if (worker->courier != NULL)
        courier_free(worker->courier);
    while (worker->attempts.head != NULL)
        free_attempt(worker, worker->attempts.head->data);
    event_free(worker->timer);
    g_ptr_array_unref(worker->lanes);
    g_string_free(worker->reasons, TRUE);
    g_free(worker);
}
