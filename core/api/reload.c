#include "api/reload.h"

#include "api/loading.h"
#include "api/rehearsal.h"
#include "base/json.h"
#include "base/log.h"
#include "base/name.h"
#include "notify/worker.h"

#define TRIAL_ACTIVITIES 100

enum { PREVIOUS };

struct reload {
    struct rehearsal trial;
    GPtrArray *tried;
};

static void begin(struct request *request);

/* ---- The trial. A write hook that fails costs its own write; one of these would spoil pages. */

static void try_visible(struct policy *policy, const struct sample *sample, const struct place *place)
{
    const char *readers[] = { NULL, sample->record->author,
                              feed_name_id(place->follow != NULL ? place->follow->source
                                                                 : place->feed.name) };
    struct error err;

    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (policy_visible(policy, sample->record, readers[i], &err) == VERDICT_OVER_BUDGET)
            return;
}

static void try_include(struct policy *policy, const struct sample *sample, const struct place *place)
{
    struct error err;

    if (policy_include(policy, sample->record, place->feed.name, NULL, &err) != VERDICT_OVER_BUDGET &&
        place->follow != NULL)
        policy_include(policy, sample->record, place->follow->source, place->follow, &err);
}

static void try_fanout(struct policy *policy, G_GNUC_UNUSED const struct sample *sample,
                       const struct place *place)
{
    policy_pushes(policy, &place->feed);
}

static void try_group(struct policy *policy, const struct sample *sample, const struct place *place)
{
    const char *feed = place_grouping_feed(place, policy);
    g_autoptr(GString) key = g_string_new(NULL);
    struct error err;

    if (feed != NULL)
        policy_group(policy, sample->record, feed, key, &err);
}

static void try_computed(struct policy *policy, const struct sample *sample, const struct place *place)
{
    if (place == sample->places)
        sample_compute(sample, policy);
}

static bool try_activity(struct rehearsal *trial, const struct sample *sample)
{
    static void (*const read_hooks[])(struct policy *, const struct sample *, const struct place *) = {
        try_visible, try_include, try_fanout, try_group, try_computed,
    };
    const char *reason = NULL;
    char id[KEY_TEXT_SIZE];

    for (size_t i = 0; i < sample->place_count; i++) {
        for (size_t hook = 0; hook < G_N_ELEMENTS(read_hooks); hook++) {
            read_hooks[hook](trial->policy, sample, &sample->places[i]);
            if (policy_failures(trial->policy, &reason) == 0)
                continue;
            key_format(sample->record->key, id);
            return fail(&trial->request->err, ERROR_INPUT, "%.400s, when tried on activity %s of %s", reason,
                        id, sample->places[i].feed.name);
        }
    }
    return true;
}

/* ---- The outcome */

static void end(struct request *request, const GPtrArray *tried, bool ok)
{
    struct reloads *reloads = &request->api->reloads;

    g_queue_pop_head(&reloads->waiting);
    struct request *next = g_queue_peek_head(&reloads->waiting);
    if (reloads->observer != NULL)
        reloads->observer(reloads->observer_context, tried);
    if (ok) {
        request_reply(request);
    } else {
        log_line(LOG_ERROR, "%s", request->err.detail);
        request_fail(request);
    }
    if (next != NULL)
        begin(next);
}

static char *describe_age(int64_t microseconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 }, { "second", 1 } };
    size_t unit = 0;

    while (unit + 1 < G_N_ELEMENTS(units) && microseconds < units[unit].seconds * SECOND)
        unit++;
    int64_t count = microseconds / (units[unit].seconds * SECOND);
    return g_strdup_printf("%ld %s%s", count, units[unit].name, count == 1 ? "" : "s");
}

static void refuse(struct request *request, const GPtrArray *tried, const char *advice)
{
    struct error cause = request->err;
    g_autofree char *age = describe_age(g_get_monotonic_time() - request->api->reloads.loaded_at);

    fail(&request->err, cause.kind, "reload refused: %.520s\n  Still serving generation %u, loaded %s ago.%s",
         cause.detail, request->engine->generation, age, cause.kind == ERROR_INPUT ? advice : "");
    end(request, tried, false);
}

static void report_fixed_settings(struct request *request)
{
    const struct config *then = request->api->reloads.at_start;
    const struct config *now = request->engine->config;
    const char *const fixed[][3] = {
        { "data", then->data, now->data },
        { "http", then->http, now->http },
        { "tcp", then->tcp, now->tcp },
    };
    const char *changed[G_N_ELEMENTS(fixed)];
    size_t count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++) {
        if (g_strcmp0(fixed[i][1], fixed[i][2]) != 0) {
            changed[count++] = fixed[i][0];
            log_line(LOG_WARNING, "the setting `%s` has changed, and needs a restart", fixed[i][0]);
        }
    }
    json_write_texts(request_member(request, "needs_restart"), changed, count);
}

/* Nothing here can fail. */
static void make_live(struct request *request, struct policy *policy, const GPtrArray *tried,
                      size_t activities)
{
    struct api *api = request->api;

    if (policy != api->reloads.previous)
        policy_free(api->reloads.previous);
    api->reloads.previous = api->policy;
    api->reloads.loaded_at = g_get_monotonic_time();
    api->policy = policy;
    engine_set_policy(api->engine, policy);
    if (api->worker != NULL)
        worker_refresh(api->worker);

    append_integer(request_member(request, "generation"), api->engine->generation);
    append_integer(request_member(request, "activities_tried"), (int64_t)activities);
    report_fixed_settings(request);
    log_line(LOG_INFO, "reloaded: serving generation %u%s", api->engine->generation,
             request->args[PREVIOUS].flag ? ", with the previous scripts and settings" : "");
    end(request, tried, true);
}

/* ---- The steps, last first */

static void on_tried(struct rehearsal *trial, bool ok)
{
    const struct reload *reload = (struct reload *)trial;

    if (ok) {
        make_live(trial->request, trial->policy, reload->tried, trial->activities_taken);
        return;
    }
    policy_free(trial->policy);
    refuse(trial->request, reload->tried,
           "\n  Fix the script, confirm with `freshet check --replay " G_STRINGIFY(
               TRIAL_ACTIVITIES) "`, then reload.");
}

static void on_loaded(void *context, struct policy *policy)
{
    struct reload *reload = context;

    reload->trial.policy = policy;
    if (policy != NULL)
        rehearsal_start(&reload->trial);
    else
        refuse(reload->trial.request, reload->tried,
               "\n  Fix the file, confirm with `freshet check`, then reload.");
}

/* Going back has no trial: it is for when things are going wrong, and must not be refused. */
static void go_back(struct request *request)
{
    struct policy *previous = request->api->reloads.previous;

    if (previous != NULL) {
        make_live(request, previous, NULL, 0);
        return;
    }
    fail(&request->err, ERROR_INPUT, "there is nothing to go back to: this server has not reloaded yet");
    refuse(request, NULL, "");
}

static void on_turn(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct request *request = context;
    struct reload *reload = request_state(request, struct reload);

    if (request->api->stopping) {
        fail(&request->err, ERROR_UNAVAILABLE, "the server is shutting down");
        refuse(request, NULL, "");
    } else if (request->args[PREVIOUS].flag) {
        go_back(request);
    } else {
        reload->trial = (struct rehearsal){ request, .limit = TRIAL_ACTIVITIES, .take_activity = try_activity,
                                            .done = on_tried };
        reload->tried =
            request_defer(request, (GDestroyNotify)g_ptr_array_unref, g_ptr_array_new_with_free_func(g_free));
        loading_start(request, reload->tried, on_loaded, reload);
    }
}

/* From the top of the loop, so that no swap happens beneath a caller, and a long queue does not recurse. */
static void begin(struct request *request)
{
    event_base_once(request->engine->base, -1, EV_TIMEOUT, on_turn, request, NULL);
}

static void run_reload(struct request *request)
{
    GQueue *waiting = &request->api->reloads.waiting;

    g_queue_push_tail(waiting, request);
    if (waiting->length == 1)
        begin(request);
}

const struct command reload_commands[] = {
    { .name = "server.reload",
      .summary =
          "Load the configuration and scripts again, try them on recent activities, and make them live.",
      .run = run_reload,
      .method = METHOD_POST,
      .paths = { "/admin/reload" },
      .resource = "admin",
      .args = { [PREVIOUS] = { "previous", ARG_FLAG, .doc = "Go back to those that were live before." } } },
    { 0 },
};
