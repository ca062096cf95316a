#include "api/access.h"
#include "api/arguments.h"
#include "api/subscription.h"

#define SUBSCRIPTIONS_MAX 200000
#define USER_SUBSCRIPTIONS_MAX 5000

/* More than one, so that a round that waits for the store does not hold up the rest. */
#define ROUNDS_MAX 4

static bool admit(struct api *api, const struct live_wish *wish, struct arena *arena, const char **reader,
                  struct error *err)
{
    struct request *request = request_new(api, NULL, NULL);

    request->command = events_commands;
    request->token = token_ref(wish->token);
    request->args[EVENTS_FEED].text = wish->feed;
    bool admitted = access_admits(request) && check_feed(request, "feed", wish->feed) != NULL &&
                    access_covers_first_feed(request) &&
                    access_reader(request, wish->named_reader, wish->feed, reader);
    if (!admitted)
        *err = request->err;
    else if (arena != NULL)
        *reader = arena_text(arena, *reader);
    request_discard(request);
    return admitted;
}

bool subscription_admit(struct subscription *subscription, struct arena *arena, const char **reader,
                        struct error *err)
{
    struct api *api = subscription->live->api;
    struct live_wish wish = { .token = subscription->token,
                              .feed = subscription->watch->feed,
                              .named_reader = subscription->named_reader };

    subscription->generation = api->engine->generation;
    return admit(api, &wish, arena, reader, err);
}

/* A timer, so that the sockets get a turn between rounds. */
static void schedule(struct live *live)
{
    if (live->ready.length > 0 && live->rounds < ROUNDS_MAX && !evtimer_pending(live->turn, NULL))
        evtimer_add(live->turn, &(struct timeval){ 0 });
}

static void make_ready(struct subscription *subscription)
{
    if (subscription->in_round || subscription->ready.data != NULL)
        return;
    subscription->ready.data = subscription;
    g_queue_push_tail_link(&subscription->live->ready, &subscription->ready);
    schedule(subscription->live);
}

static void on_noticed(G_GNUC_UNUSED void *context, struct watch *watch)
{
    for (const GList *link = watch->subscribers.head; link != NULL; link = link->next)
        make_ready(link->data);
}

static int count_of_user(const struct live *live, const char *user)
{
    return user != NULL ? GPOINTER_TO_INT(g_hash_table_lookup(live->by_user, user)) : 0;
}

static void add_to_user(struct live *live, const char *user, int amount)
{
    if (user == NULL)
        return;
    int count = count_of_user(live, user) + amount;
    if (count > 0)
        g_hash_table_insert(live->by_user, g_strdup(user), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(live->by_user, user);
}

static void free_subscription(struct subscription *subscription)
{
    struct live *live = subscription->live;
    struct watch *watch = subscription->watch;

    if (subscription->ready.data != NULL)
        g_queue_unlink(&live->ready, &subscription->ready);
    g_queue_unlink(&watch->subscribers, &subscription->of_watch);
    if (watch->subscribers.length == 0)
        watch_release(live->hub, watch);
    token_unref(subscription->token);
    g_clear_pointer(&subscription->departures, g_tree_unref);
    add_to_user(live, subscription->user, -1);
    g_free(subscription->user);
    g_free(subscription->named_reader);
    g_free(subscription);
}

void live_unsubscribe(struct live_sink *sink)
{
    struct subscription *subscription = g_steal_pointer(&sink->subscription);

    if (subscription == NULL)
        return;
    g_queue_unlink(&subscription->live->subscriptions, &subscription->of_all);
    subscription->sink = NULL;
    if (!subscription->in_round)
        free_subscription(subscription);
}

static void end(struct live_sink *sink, const struct error *reason)
{
    live_unsubscribe(sink);
    sink->framing->end(sink, reason);
}

struct subscription *subscription_take(struct live *live)
{
    GList *link = g_queue_pop_head_link(&live->ready);
    struct subscription *subscription = link != NULL ? g_steal_pointer(&link->data) : NULL;

    if (subscription != NULL)
        subscription->in_round = true;
    return subscription;
}

void subscription_return(struct subscription *subscription, const struct error *reason)
{
    const struct watch *watch = subscription->watch;
    const struct notice *newest = watch->notices.tail != NULL ? watch->notices.tail->data : NULL;
    struct live_sink *sink = subscription->sink;

    subscription->in_round = false;
    if (sink == NULL)
        free_subscription(subscription);
    else if (reason != NULL)
        end(sink, reason);
    else if (sink->position < MAX(watch->complete_after, newest != NULL ? newest->digest->number : 0))
        make_ready(subscription);
}

static bool refuse_for_shutdown(struct error *err)
{
    return fail(err, ERROR_UNAVAILABLE, "the server is shutting down");
}

bool live_subscribe(struct live *live, struct live_sink *sink, const struct live_wish *wish,
                    struct error *err)
{
    struct engine *engine = live->api->engine;
    int64_t now = store_facts(engine->store)->last_change;
    const char *reader = NULL;

    if (live->stopped)
        return refuse_for_shutdown(err);
    if (!admit(live->api, wish, NULL, &reader, err))
        return false;
    if (live->subscriptions.length >= SUBSCRIPTIONS_MAX)
        return fail(err, ERROR_UNAVAILABLE, "the server has its limit of %d subscriptions",
                    SUBSCRIPTIONS_MAX);
    const char *user = wish->token->is_user ? wish->token->user : NULL;
    if (count_of_user(live, user) >= USER_SUBSCRIPTIONS_MAX)
        return fail(err, ERROR_RATE_LIMIT, "a user may have at most %d subscriptions",
                    USER_SUBSCRIPTIONS_MAX);
    add_to_user(live, user, 1);

    struct subscription *subscription = sink->subscription = g_new(struct subscription, 1);
    *subscription = (struct subscription){
        .live = live,
        .sink = sink,
        .watch = watch_open(live->hub, wish->feed, sink->framing->reset != NULL),
        .token = token_ref(wish->token),
        .named_reader = g_strdup(wish->named_reader),
        .user = g_strdup(user),
        .generation = engine->generation,
        .of_all.data = subscription,
        .of_watch.data = subscription,
    };
    g_queue_push_tail_link(&live->subscriptions, &subscription->of_all);
    g_queue_push_tail_link(&subscription->watch->subscribers, &subscription->of_watch);
    /* An id from the future is another store's, and as lost as one from before the first change. */
    sink->position = wish->after == LIVE_FROM_NOW ? now : wish->after <= now ? wish->after : -1;
    if (sink->position < now) {
        subscription->departures = watch_departures_after(subscription->watch, sink->position);
        make_ready(subscription);
    }
    return true;
}

void live_renew(struct live_sink *sink, const struct live_sink *newer)
{
    token_unref(sink->subscription->token);
    sink->subscription->token = token_ref(newer->subscription->token);
}

static void on_round_done(struct live *live)
{
    live->rounds--;
    schedule(live);
}

static void on_turn(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct live *live = context;

    live->rounds++;
    delivery_start(live, on_round_done);
    schedule(live);
}

/* Every delivery checks access first. This gets quiet streams checked too. */
static void on_tick(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct live *live = context;
    const struct engine *engine = live->api->engine;
    int64_t now = clock_now(&engine->clock);

    hub_tidy(live->hub);
    for (const GList *link = live->subscriptions.head; link != NULL; link = link->next) {
        struct subscription *subscription = link->data;

        if (subscription->generation != engine->generation || now >= subscription->token->expires)
            make_ready(subscription);
    }
}

struct live *live_new(struct api *api)
{
    struct live *live = g_new(struct live, 1);

    *live = (struct live){ .api = api,
                           .by_user = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           .hub = hub_new(api->engine, on_noticed, live),
                           .turn = evtimer_new(api->engine->base, on_turn, live),
                           .tick = event_new(api->engine->base, -1, EV_PERSIST, on_tick, live) };
    evtimer_add(live->tick, &(struct timeval){ .tv_sec = 1 });
    return live;
}

void live_stop(struct live *live)
{
    struct error reason;

    refuse_for_shutdown(&reason);
    live->stopped = true;
    hub_stop(live->hub);
    while (live->subscriptions.length > 0)
        end(((struct subscription *)g_queue_peek_head(&live->subscriptions))->sink, &reason);
}

void live_free(struct live *live)
{
    hub_free(live->hub);
    g_hash_table_unref(live->by_user);
    event_free(live->turn);
    event_free(live->tick);
    g_free(live);
}
