/* Asks the scripts on disk and the live ones the same questions about recent data, and reports where they
 * differ. Without a server nothing is live, and what is stored stands in: accepted, shown, and routed as it
 * is.
 */
#include "api/loading.h"
#include "api/rehearsal.h"
#include "base/json.h"
#include "base/name.h"

#define EXAMPLES_MAX 5
#define OVERRUNS_MAX 10

enum { LIMIT };

enum difference {
    REJECTED,
    ACCEPTED,
    HIDDEN,
    SHOWN,
    REROUTED,
    REGROUPED,
    FOLLOW_REJECTED,
    FOLLOW_ACCEPTED,
    FOLLOW_CHANGED,
    PULLED,
    PUSHED,
    DIFFERENCE_COUNT
};

static const char *const difference_names[DIFFERENCE_COUNT] = {
    "rejected",         "accepted",         "hidden",          "shown",  "rerouted", "regrouped",
    "follows_rejected", "follows_accepted", "follows_changed", "pulled", "pushed",
};

struct replay {
    struct rehearsal rehearsal;
    GHashTable *feeds_seen;
    int overruns;
    struct {
        int64_t count;
        size_t last_step; /* so that an activity counts once, however many readers it differs for */
        json_t *examples;
    } found[DIFFERENCE_COUNT];
    size_t step;
};

/* What one side makes of a write. */
struct ruling {
    bool accepted;
    char *text; /* the reason for a refusal, or else the terms */
};

enum side { LIVE, EDITED };

/* NULL for the live side if there is no server. Also points the `freshet` module at that side's settings. */
static struct policy *enter(const struct replay *replay, enum side side)
{
    struct api *api = replay->rehearsal.request->api;
    struct policy *policy = side == EDITED ? replay->rehearsal.policy : api->serving ? api->policy : NULL;

    api->rehearsed = policy != NULL ? policy_config(policy) : NULL;
    return policy;
}

G_GNUC_PRINTF(4, 5)
static void note(struct replay *replay, enum difference difference, const char *subject, const char *format,
                 ...)
{
    va_list args;

    if (replay->found[difference].last_step == replay->step)
        return;
    replay->found[difference].last_step = replay->step;
    if (replay->found[difference].count++ >= EXAMPLES_MAX)
        return;
    va_start(args, format);
    json_array_append_new(replay->found[difference].examples,
                          json_pack("{s:s, s:o}", "subject", subject, "detail", json_vsprintf(format, args)));
    va_end(args);
}

/* `kinds` are for a new refusal, a new acceptance, and other terms. Frees the rulings. */
static void compare_rulings(struct replay *replay, const char *subject, struct ruling live,
                            struct ruling edited, const enum difference kinds[3])
{
    if (live.accepted && !edited.accepted)
        note(replay, kinds[0], subject, "%s", edited.text);
    else if (!live.accepted && edited.accepted)
        note(replay, kinds[1], subject, "was refused: %s", live.text);
    else if (live.accepted && strcmp(live.text, edited.text) != 0)
        note(replay, kinds[2], subject, "%s (was %s)", edited.text, live.text);
    g_free(live.text);
    g_free(edited.text);
}

static bool is_configured(const struct policy *policy, const char *feed, struct error *err)
{
    return config_group(policy_config(policy), feed) != NULL ||
           fail(err, ERROR_FEED_CONFIG, "the group of %s is not configured", feed);
}

/* ---- Activities */

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct ruling routed_to(struct names feeds)
{
    GString *text = g_string_new(feeds.count == 0 ? "to no other feed" : "to ");

    if (feeds.count > 0)
        qsort(feeds.items, feeds.count, sizeof *feeds.items, compare_names);
    for (size_t i = 0; i < feeds.count; i++)
        if (i == 0 || strcmp(feeds.items[i], feeds.items[i - 1]) != 0)
            g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", feeds.items[i]);
    return (struct ruling){ true, g_string_free(text, FALSE) };
}

static bool run_on_activity(struct policy *policy, const struct sample *sample, json_t *fields,
                            struct arena *arena, GPtrArray *routes, struct error *err)
{
    struct record posted = *sample->record;
    bool tried_quiet = false;

    posted.author = config_author(policy_config(policy), json_string_value(json_object_get(fields, "actor")));
    posted.computed = (struct slice){ 0 };
    for (const struct home *home = sample->homes; home < sample->homes + sample->home_count; home++) {
        struct effects effects = { 0 };

        /* add_to_many gives an activity thousands of homes, none of which routes it further. */
        if (home->quiet && tried_quiet)
            continue;
        tried_quiet |= home->quiet;
        if (!is_configured(policy, home->name, err) ||
            !policy_on_activity(policy, &posted, NULL, home->name, arena, &effects, err))
            return false;
        if (effects.set != NULL)
            json_object_update_new(fields, effects.set);
        for (size_t i = 0; i < effects.to_count && !home->quiet; i++)
            g_ptr_array_add(routes, (void *)effects.to[i]);
    }
    return true;
}

static struct ruling rule_on_activity(struct policy *policy, const struct sample *sample)
{
    if (policy == NULL)
        return routed_to(sample->routes);

    json_auto_t *fields = sample_fields(sample);
    const struct activity_type *type =
        policy_type(policy, json_string_value(json_object_get(fields, "verb")));
    __attribute__((cleanup(arena_clear))) struct arena arena = { 0 };
    g_autoptr(GPtrArray) routes = g_ptr_array_new();
    struct error err;

    /* As on a write, the type is checked before and after what the scripts `set`. */
    if ((type != NULL && !type_check(type, fields, &err)) ||
        !run_on_activity(policy, sample, fields, &arena, routes, &err) ||
        (type != NULL && !type_check(type, fields, &err)))
        return (struct ruling){ false, g_strdup(err.detail) };
    return routed_to((struct names){ (const char **)routes->pdata, routes->len });
}

/* One way to come upon an activity: as a reader anywhere, or else in a feed by a route. */
struct sighting {
    const char *reader;
    const char *feed;
    const struct follow_facts *follow;
};

static bool shows(struct policy *policy, const struct record *record, const struct sighting *sighting)
{
    struct error err;

    if (policy == NULL)
        return true;
    enum verdict verdict = sighting->feed != NULL
                               ? policy_include(policy, record, sighting->feed, sighting->follow, &err)
                               : policy_visible(policy, record, sighting->reader, &err);
    return verdict == VERDICT_NONE || verdict == VERDICT_YES;
}

static void compare_sighting(struct replay *replay, const char *subject, const struct record *record,
                             struct sighting sighting)
{
    bool live = shows(enter(replay, LIVE), record, &sighting);
    bool edited = shows(enter(replay, EDITED), record, &sighting);
    enum difference difference = edited ? SHOWN : HIDDEN;

    if (live == edited)
        return;
    if (sighting.feed != NULL)
        note(replay, difference, subject, "in %s", sighting.feed);
    else
        note(replay, difference, subject, "for %s", sighting.reader ?: "anonymous readers");
}

static char *describe_group(struct policy *policy, const struct record *record, const char *feed)
{
    g_autoptr(GString) key = g_string_new(NULL);
    struct error err;
    enum verdict verdict = policy_group(policy, record, feed, key, &err);

    if (verdict == VERDICT_YES)
        return g_strdup_printf("under \"%s\"", key->str);
    return g_strdup(verdict == VERDICT_NONE ? "by the format" : "alone");
}

/* Groups are not stored, so with no server there is nothing to compare with. */
static void compare_group(struct replay *replay, const char *subject, const struct record *record,
                          const char *feed)
{
    if (feed == NULL)
        return;
    g_autofree char *edited = describe_group(enter(replay, EDITED), record, feed);
    struct policy *policy = enter(replay, LIVE);
    g_autofree char *live = policy != NULL ? describe_group(policy, record, feed) : NULL;
    if (live != NULL && strcmp(live, edited) != 0)
        note(replay, REGROUPED, subject, "%s in %s (was %s)", edited, feed, live);
}

static void compare_fanout(struct replay *replay, const struct feed_facts *feed)
{
    if (!g_hash_table_add(replay->feeds_seen, g_strdup(feed->name)))
        return;
    bool pushed = policy_pushes(enter(replay, EDITED), feed);
    struct policy *live = enter(replay, LIVE);
    replay->step++;
    if (live != NULL && policy_pushes(live, feed) != pushed)
        note(replay, pushed ? PUSHED : PULLED, feed->name, "%ld follower%s", feed->followers,
             feed->followers == 1 ? "" : "s");
}

static void compare_activity(struct replay *replay, const void *item)
{
    const struct sample *sample = item;
    const struct record *record = sample->record;
    const struct place *end = sample->places + sample->place_count;
    char id[KEY_TEXT_SIZE];

    key_format(record->key, id);
    g_autofree char *subject =
        g_strdup_printf("%s in %s", id, sample->home_count > 0 ? sample->homes[0].name : "no feed");
    struct ruling live = rule_on_activity(enter(replay, LIVE), sample);
    compare_rulings(replay, subject, live, rule_on_activity(enter(replay, EDITED), sample),
                    (enum difference[]){ REJECTED, ACCEPTED, REROUTED });
    sample_compute(sample, enter(replay, EDITED));

    compare_sighting(replay, subject, record, (struct sighting){ .reader = record->author });
    for (const struct place *place = sample->places; place < end; place++) {
        const struct follow_facts *follow = place->follow;

        compare_sighting(replay, subject, record, (struct sighting){ .feed = place->feed.name });
        compare_group(replay, subject, record, place_grouping_feed(place, replay->rehearsal.policy));
        if (follow == NULL)
            continue;
        compare_sighting(replay, subject, record,
                         (struct sighting){ .reader = feed_name_id(follow->source) });
        compare_sighting(replay, subject, record,
                         (struct sighting){ .feed = follow->source, .follow = follow });
    }
    compare_sighting(replay, subject, record, (struct sighting){ .reader = NULL });
    for (const struct place *place = sample->places; place < end; place++)
        compare_fanout(replay, &place->feed);
}

/* ---- Follows */

static struct ruling rule_on_follow(struct policy *policy, const struct sampled_follow *follow)
{
    struct follow_decision decision = { .cap = UNDECIDED, .history = UNDECIDED };
    struct error err;

    if (policy != NULL && (!is_configured(policy, follow->source.name, &err) ||
                           !is_configured(policy, follow->target.name, &err) ||
                           !policy_on_follow(policy, &follow->facts, &decision, &err)))
        return (struct ruling){ false, g_strdup(err.detail) };
    if (decision.cap != UNDECIDED && follow->source.following > decision.cap)
        return (struct ruling){ false, g_strdup_printf("it follows %ld feeds, and may follow at most %ld",
                                                       follow->source.following, decision.cap) };
    const char *terms = decision.pending ? "needing approval" : "open at once";
    return (struct ruling){ true, decision.history == UNDECIDED ? g_strdup(terms)
                                                                : g_strdup_printf("%s, with a history of %ld",
                                                                                  terms, decision.history) };
}

static void compare_follow(struct replay *replay, const void *item)
{
    const struct sampled_follow *follow = item;
    g_autofree char *subject = g_strdup_printf("%s follows %s", follow->source.name, follow->target.name);
    struct ruling live = rule_on_follow(enter(replay, LIVE), follow);

    compare_rulings(replay, subject, live, rule_on_follow(enter(replay, EDITED), follow),
                    (enum difference[]){ FOLLOW_REJECTED, FOLLOW_ACCEPTED, FOLLOW_CHANGED });
    compare_fanout(replay, &follow->target);
}

/* ---- The command */

static uint64_t count_failures(const struct replay *replay, const char **reason)
{
    uint64_t live = policy_failures(replay->rehearsal.request->api->policy, reason);

    return live + policy_failures(replay->rehearsal.policy, reason);
}

/* An endless loop holds up the server for a whole budget each time, so a few of those end the replay. */
static bool take(struct rehearsal *rehearsal, void (*compare)(struct replay *, const void *),
                 const void *item)
{
    struct replay *replay = (struct replay *)rehearsal;
    int64_t budget =
        MIN(policy_config(rehearsal->policy)->script_time, rehearsal->request->config->script_time);
    int64_t started = g_get_monotonic_time();
    const char *reason = NULL;
    uint64_t failures = count_failures(replay, NULL);

    replay->step++;
    compare(replay, item);
    replay->overruns +=
        g_get_monotonic_time() - started >= budget && count_failures(replay, &reason) > failures;
    return replay->overruns < OVERRUNS_MAX ||
           fail(&rehearsal->request->err, ERROR_INPUT,
                "replay stopped, as hooks keep running over budget: %s", reason);
}

static bool take_activity(struct rehearsal *rehearsal, const struct sample *sample)
{
    return take(rehearsal, compare_activity, sample);
}

static bool take_follow(struct rehearsal *rehearsal, const struct sampled_follow *follow)
{
    return take(rehearsal, compare_follow, follow);
}

static void write_costs(GString *out, struct policy *policy, struct tally *tally)
{
    tally_swap(tally, policy);
    json_auto_t *report = policy_report(policy);
    tally_swap(tally, policy);
    json_write(out, report);
}

static void on_replayed(struct rehearsal *rehearsal, bool ok)
{
    const struct replay *replay = (struct replay *)rehearsal;
    struct request *request = rehearsal->request;
    const struct api *api = request->api;

    if (!ok) {
        request_fail(request);
        return;
    }
    json_t *differences = request_own_json(request, json_object());
    for (int i = 0; i < DIFFERENCE_COUNT; i++)
        json_object_set_new(differences, difference_names[i],
                            json_pack("{s:I, s:O}", "count", (json_int_t)replay->found[i].count, "examples",
                                      replay->found[i].examples));
    append_text(request_member(request, "compared_with"), api->serving ? "\"live\"" : "\"stored\"");
    append_integer(request_member(request, "activities"), (int64_t)rehearsal->activities_taken);
    append_integer(request_member(request, "follows"), (int64_t)rehearsal->follows_taken);
    json_write(request_member(request, "differences"), differences);
    write_costs(request_member(request, "scripts"), rehearsal->policy, rehearsal->tally);
    if (api->serving)
        write_costs(request_member(request, "live_scripts"), api->policy, rehearsal->live_tally);
    request_reply(request);
}

static guint hash_name(const void *name)
{
    return (guint)hash_text(name);
}

static void on_loaded(void *context, struct policy *policy)
{
    struct replay *replay = context;
    struct request *request = replay->rehearsal.request;

    if (policy == NULL) {
        request_fail(request);
        return;
    }
    replay->rehearsal.policy = request_defer(request, (GDestroyNotify)policy_free, policy);
    replay->feeds_seen = request_defer(request, (GDestroyNotify)g_hash_table_unref,
                                       g_hash_table_new_full(hash_name, g_str_equal, g_free, NULL));
    for (int i = 0; i < DIFFERENCE_COUNT; i++)
        replay->found[i].examples = request_own_json(request, json_array());
    rehearsal_start(&replay->rehearsal);
}

static void run_replay(struct request *request)
{
    struct replay *replay = request_state(request, struct replay);

    replay->rehearsal =
        (struct rehearsal){ request, .limit = request->args[LIMIT].integer, .take_activity = take_activity,
                            .take_follow = take_follow, .done = on_replayed };
    loading_start(request, NULL, on_loaded, replay);
}

const struct command replay_commands[] = {
    { .name = "server.replay",
      .summary = "Report what the scripts on disk would do differently with recent data. Changes nothing.",
      .run = run_replay,
      .method = METHOD_POST,
      .paths = { "/admin/replay" },
      .resource = "admin",
      .args = { [LIMIT] = { "limit", ARG_INTEGER, .doc = "How many of the newest activities, and of follows.",
                            .max = REPLAY_MAX, .fallback = 1000 } } },
    { 0 },
};
