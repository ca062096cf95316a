/* Turns notices into messages, for a bounded number of subscribers at a time.
 *
 *   gather --> load the gates and activities --> judge --> render, count marks --> send
 *
 * A round fetches each activity once, and renders it once unless the result can depend on the reader. */
#include "api/live_message.h"
#include "api/subscription.h"
#include "feed/fetch.h"
#include "feed/grouping.h"

#define ROUND_SUBSCRIBERS_MAX 256
#define ROUND_MOVES_MAX 2048
#define ROUND_NOTICES_PER_SUBSCRIBER 16

/* An activity that the round needs. */
struct subject {
    struct key key;
    size_t slot; /* of the fetch */
    struct live_rendering *shared;
};

/* A move that may be news to one subscriber. */
struct item {
    struct item *next;
    const struct move *move;
    struct subject *subject;
    size_t way_count;
    struct way ways[];
};

struct message {
    struct message *next;
    struct digest *digest;
    struct item *items;
    struct live_news *news;
    bool has_counts;
};

/* Activities to render through one presentation. */
struct sitting {
    struct round *round;
    struct error **failure;
    struct request *request;
    struct presentation *presentation;
    GPtrArray *news;
};

/* All that the round has for one subscriber. */
struct parcel {
    struct round *round;
    struct subscription *subscription;
    const struct group *group;
    struct gate gate;
    struct message *messages;
    struct sitting personal;
    struct request *counting;
    struct slice counts;
    struct error *failure; /* ends the subscription */
    bool lost;
};

struct round {
    struct fetch fetch;
    struct live *live;
    struct engine *engine;
    const struct config *config;
    void (*done)(struct live *live);
    struct arena arena;
    GPtrArray *parcels;
    struct table subjects;
    struct gate nobody;
    struct sitting shared;
    size_t moves;

    size_t awaited;
    void (*next_stage)(struct round *round);
    struct error err;
    struct error *failure; /* ends every subscription that has a message */
};

static struct error *keep_error(struct round *round, const struct error *err)
{
    return memcpy(arena_new(&round->arena, struct error, 1), err, sizeof *err);
}

/* A stage awaits itself too, so that what finishes at once cannot start the next stage under it. */
static void begin_stage(struct round *round, void (*next_stage)(struct round *round))
{
    round->awaited = 1;
    round->next_stage = next_stage;
}

static void arrive(struct round *round)
{
    if (--round->awaited == 0)
        round->next_stage(round);
}

/* ---- Sending */

static void send_parcel(struct parcel *parcel, GString *text)
{
    const struct subscription *subscription = parcel->subscription;

    if (parcel->lost && subscription->sink != NULL) {
        subscription->sink->position = store_facts(parcel->round->engine->store)->last_change;
        subscription->sink->framing->reset(subscription->sink);
    }
    for (const struct message *message = parcel->messages; message != NULL && subscription->sink != NULL;
         message = message->next) {
        subscription->sink->position = message->digest->number;
        if (message->news == NULL && !message->has_counts)
            continue;
        live_write_message(g_string_truncate(text, 0), subscription->watch->feed, message->digest->time,
                           message->news, message->has_counts ? parcel->counts : (struct slice){ 0 });
        subscription->sink->framing->send(subscription->sink, (struct slice){ text->str, text->len });
    }
}

static void send_all(struct round *round)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < round->parcels->len; i++) {
        struct parcel *parcel = round->parcels->pdata[i];
        const struct error *failure = parcel->failure ?: parcel->messages != NULL ? round->failure : NULL;

        if (failure == NULL)
            send_parcel(parcel, text);
        for (const struct message *message = parcel->messages; message != NULL; message = message->next)
            digest_unref(message->digest);
        gate_close(&parcel->gate);
        subscription_return(parcel->subscription, failure);
    }
    round->done(round->live);
    fetch_clear(&round->fetch);
    table_clear(&round->subjects);
    g_ptr_array_unref(round->parcels);
    config_unref(round->config);
    arena_clear(&round->arena);
    g_free(round);
}

/* ---- Rendering and counting */

static void on_sitting_failed(void *context, const struct response *response)
{
    struct sitting *sitting = context;

    g_string_free(response->body, TRUE);
    *sitting->failure = keep_error(sitting->round, &sitting->request->err);
    arrive(sitting->round);
}

static void on_sitting_loaded(void *context)
{
    struct sitting *sitting = context;

    for (guint i = 0; i < sitting->news->len; i++) {
        struct live_news *news = sitting->news->pdata[i];

        *news->rendering = live_render(sitting->presentation, news->activity, &sitting->round->arena);
    }
    request_discard(sitting->request);
    arrive(sitting->round);
}

static void add_to_sitting(struct sitting *sitting, struct token *token, const struct gate *gate,
                           struct live_news *news)
{
    if (sitting->request == NULL) {
        struct request *request = request_new(sitting->round->live->api, on_sitting_failed, sitting);

        request->command = events_commands;
        request->token = token_ref(token);
        sitting->request = request;
        sitting->presentation = live_presentation(request, gate);
        sitting->news = request_defer(request, (GDestroyNotify)g_ptr_array_unref, g_ptr_array_new());
    }
    news->rendering = arena_new(&sitting->round->arena, struct live_rendering, 1);
    presentation_add(sitting->presentation, news->activity);
    g_ptr_array_add(sitting->news, news);
}

static void start_sitting(struct sitting *sitting)
{
    if (sitting->request == NULL)
        return;
    sitting->round->awaited++;
    presentation_load(sitting->presentation, on_sitting_loaded, sitting);
}

static void plan_rendering(struct parcel *parcel, struct subject *subject, struct live_news *news)
{
    struct round *round = parcel->round;

    if (subject->shared != NULL) {
        news->rendering = subject->shared;
    } else if (live_rendering_is_personal(news->activity)) {
        add_to_sitting(&parcel->personal, parcel->subscription->token, &parcel->gate, news);
    } else {
        add_to_sitting(&round->shared, NULL, &round->nobody, news);
        subject->shared = news->rendering;
    }
}

static void on_counted(void *context, const struct response *response)
{
    struct parcel *parcel = context;

    if (response->status >= 400)
        parcel->failure = keep_error(parcel->round, &parcel->counting->err);
    parcel->counts = arena_slice(&parcel->round->arena, slice_of(response->body->str));
    g_string_free(response->body, TRUE);
    arrive(parcel->round);
}

/* The counts are whatever an empty page would tell this subscriber. */
static void start_counting(struct parcel *parcel)
{
    const struct subscription *subscription = parcel->subscription;
    const struct slice words[] = { slice_of("feed.get"), slice_of(subscription->watch->feed),
                                   slice_of("limit"),    slice_of("0"),
                                   slice_of("user_id"),  slice_of(subscription->named_reader) };
    struct request *request = parcel->counting = request_new(parcel->round->live->api, on_counted, parcel);

    parcel->round->awaited++;
    request->token = token_ref(subscription->token);
    if (request_bind_words(request, command_named(words[0]), words, G_N_ELEMENTS(words)))
        request_run(request);
    else
        request_fail(request);
}

/* ---- Judging */

/* Shows the activity if, by the ways that the gate lets through, it entered the feed or left it. */
static enum passage judge_ways(const struct parcel *parcel, const struct item *item, struct live_news *news,
                               bool *entered, struct error *err)
{
    const char *feed = parcel->subscription->watch->feed;
    const struct record *record = &news->activity->record;
    bool before = false;
    bool after = false;
    bool announced = false;

    for (const struct way *way = item->ways; way < item->ways + item->way_count; way++) {
        struct follow_facts follow = { .source = feed, .target = way->source, .data = way->data };
        enum passage passage = !way->before && !way->after
                                   ? GATE_HIDES
                                   : gate_check_route(&parcel->gate, record, feed, parcel->group,
                                                      way->source != NULL ? &follow : NULL, err);

        if (passage == GATE_FAILS)
            return passage;
        if (passage == GATE_HIDES)
            continue;
        if (way->after && (!after || g_strcmp0(way->source, news->origin) < 0))
            news->origin = way->source;
        before |= way->before;
        after |= way->after;
        announced |= way->after && !way->quiet;
    }
    *entered = announced && !before;
    return *entered || (before && !after) ? gate_check(&parcel->gate, record, err) : GATE_HIDES;
}

static bool find_group(struct parcel *parcel, struct live_news *news, struct error *err)
{
    if (parcel->group->kind == GROUP_FLAT)
        return true;
    g_autoptr(GString) key = g_string_new(NULL);
    bool found = group_key(parcel->round->engine, parcel->group, &news->activity->record,
                           parcel->subscription->watch->feed, key, err);
    news->group = arena_text(&parcel->round->arena, key->str);
    return found;
}

static bool judge_message(struct parcel *parcel, struct message *message, struct error *err)
{
    struct round *round = parcel->round;
    struct live_news **end = &message->news;

    for (const struct item *item = message->items; item != NULL; item = item->next) {
        struct live_news news = { .activity = item->move->erased
                                                  ?: round->fetch.slots[item->subject->slot].activity };
        bool entered = false;
        enum passage passage =
            news.activity != NULL ? judge_ways(parcel, item, &news, &entered, err) : GATE_HIDES;

        if (passage == GATE_HIDES)
            continue;
        if (passage == GATE_FAILS || (entered && !find_group(parcel, &news, err)))
            return false;
        *end = memcpy(arena_new(&round->arena, struct live_news, 1), &news, sizeof news);
        if (entered)
            plan_rendering(parcel, item->subject, *end);
        end = &(*end)->next;
    }
    return true;
}

static void judge_parcel(struct parcel *parcel)
{
    bool needs_counts = false;
    struct error err;

    for (struct message *message = parcel->messages; message != NULL && parcel->failure == NULL;
         message = message->next) {
        if (!judge_message(parcel, message, &err))
            parcel->failure = keep_error(parcel->round, &err);
        needs_counts |= message->has_counts;
    }
    start_sitting(&parcel->personal);
    if (needs_counts)
        start_counting(parcel);
}

static void judge_all(struct round *round)
{
    begin_stage(round, send_all);
    for (size_t i = 0; i < round->fetch.count; i++)
        if (round->fetch.slots[i].activity != NULL)
            activity_render(round->engine, round->fetch.slots[i].activity);
    for (guint i = 0; i < round->parcels->len && round->failure == NULL; i++)
        judge_parcel(round->parcels->pdata[i]);
    start_sitting(&round->shared);
    arrive(round);
}

/* ---- Gathering and loading */

static bool has_key(const void *subject, const void *key)
{
    return key_equal(((const struct subject *)subject)->key, *(const struct key *)key);
}

static struct subject *subject_of(struct round *round, struct key key)
{
    struct subject *subject = table_find(&round->subjects, key_hash(key), has_key, &key);

    if (subject == NULL) {
        subject = arena_new(&round->arena, struct subject, 1);
        *subject = (struct subject){ .key = key, .slot = round->fetch.count };
        table_add(&round->subjects, key_hash(key), subject);
        fetch_add(&round->fetch, key);
    }
    return subject;
}

static struct item *item_new(struct round *round, const struct move *move, const GArray *ways)
{
    struct item *item = arena_alloc(&round->arena, sizeof *item + ways->len * sizeof *item->ways);

    *item = (struct item){ .move = move, .subject = subject_of(round, move->key), .way_count = ways->len };
    for (guint i = 0; i < ways->len; i++) {
        item->ways[i] = g_array_index(ways, struct way, i);
        item->ways[i].data = arena_slice(&round->arena, item->ways[i].data);
    }
    return item;
}

static bool is_overtaken(const struct subscription *subscription, const struct move *move)
{
    const int64_t *departure =
        subscription->departures != NULL ? g_tree_lookup(subscription->departures, &move->key) : NULL;

    return departure != NULL && *departure > move->digest->number;
}

static struct message *message_new(struct parcel *parcel, struct digest *digest, GArray *ways)
{
    const struct watch *watch = parcel->subscription->watch;
    struct message *message = arena_new(&parcel->round->arena, struct message, 1);
    struct item **end = &message->items;

    message->digest = digest_ref(digest);
    message->has_counts = g_ptr_array_find_with_equal_func(digest->marked, watch->feed, g_str_equal, NULL);
    for (guint i = 0; i < digest->moves->len; i++) {
        if (!is_overtaken(parcel->subscription, digest->moves->pdata[i]) &&
            taps_trace(&watch->taps, digest->moves->pdata[i], ways)) {
            *end = item_new(parcel->round, digest->moves->pdata[i], ways);
            end = &(*end)->next;
        }
    }
    parcel->round->moves += digest->moves->len;
    return message;
}

static bool fill_parcel(struct parcel *parcel, GArray *ways, struct error *err)
{
    struct round *round = parcel->round;
    const struct watch *watch = parcel->subscription->watch;
    const struct live_sink *sink = parcel->subscription->sink;
    struct message **end = &parcel->messages;
    const char *reader = NULL;

    if (!subscription_admit(parcel->subscription, &round->arena, &reader, err))
        return false;
    parcel->lost = sink->position < watch->complete_after;
    if (parcel->lost)
        return sink->framing->reset != NULL ||
               fail(err, ERROR_UNAVAILABLE, "the stream fell too far behind, and messages were lost");
    parcel->group = config_group(round->config, watch->feed);
    gate_prepare(&parcel->gate, round->engine, reader);
    const GList *link = watch_notices_after(watch, sink->position);
    for (int taken = 0;
         link != NULL && taken < ROUND_NOTICES_PER_SUBSCRIBER && round->moves < ROUND_MOVES_MAX;
         taken++, link = link->next) {
        *end = message_new(parcel, ((struct notice *)link->data)->digest, ways);
        end = &(*end)->next;
    }
    return true;
}

static void gather(struct round *round, GPtrArray *hidden_users)
{
    g_autoptr(GArray) ways = g_array_new(FALSE, FALSE, sizeof(struct way));
    struct subscription *subscription = NULL;
    struct error err;

    while (round->parcels->len < ROUND_SUBSCRIBERS_MAX && round->moves < ROUND_MOVES_MAX &&
           (subscription = subscription_take(round->live)) != NULL) {
        struct parcel *parcel = arena_new(&round->arena, struct parcel, 1);

        parcel->round = round;
        parcel->subscription = subscription;
        parcel->personal = (struct sitting){ .round = round, .failure = &parcel->failure };
        g_ptr_array_add(round->parcels, parcel);
        if (!fill_parcel(parcel, ways, &err))
            parcel->failure = keep_error(round, &err);
        if (parcel->messages != NULL && parcel->gate.hidden_users != NULL)
            g_ptr_array_add(hidden_users, parcel->gate.hidden_users);
    }
}

static void on_gates_open(void *context, const struct read_job *job)
{
    struct round *round = context;

    if (job != NULL && job->failure != NULL)
        round->failure = keep_error(round, job->failure);
    arrive(round);
}

static void on_fetched(struct fetch *fetch)
{
    struct round *round = (struct round *)fetch;

    if (fetch->failed)
        round->failure = &round->err;
    arrive(round);
}

void delivery_start(struct live *live, void (*done)(struct live *live))
{
    struct engine *engine = live->api->engine;
    struct round *round = g_new(struct round, 1);
    g_autoptr(GPtrArray) hidden_users = g_ptr_array_new();

    *round = (struct round){ .fetch = { .engine = engine, .err = &round->err, .done = on_fetched },
                             .live = live,
                             .engine = engine,
                             .config = config_ref(engine->config),
                             .done = done,
                             .parcels = g_ptr_array_new(),
                             .shared = { .round = round, .failure = &round->failure } };
    gate_prepare(&round->nobody, engine, NULL);
    gather(round, hidden_users);
    begin_stage(round, judge_all);
    round->awaited += 2;
    if (objects_load(engine, (struct object **)hidden_users->pdata, hidden_users->len, on_gates_open, round))
        on_gates_open(round, NULL);
    if (fetch_start(&round->fetch))
        on_fetched(&round->fetch);
    arrive(round);
}
