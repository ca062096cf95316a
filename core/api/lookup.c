#include "api/lookup.h"

#include "api/access.h"
#include "api/arguments.h"
#include "api/draft.h"
#include "api/render.h"
#include "base/json.h"

#define LOOKUP_MAX 100

static void release(void *context)
{
    struct lookup *lookup = context;

    fetch_clear(&lookup->fetch);
    gate_close(&lookup->gate);
}

/* A refusal only hides; running over a budget fails. */
static enum passage check_holders(struct lookup *lookup, size_t slot)
{
    struct request *request = lookup->request;
    const char *user = access_user(request);

    if (user == NULL || strcmp(user, lookup->fetch.slots[slot].activity->record.author) == 0)
        return GATE_SHOWS;
    for (size_t i = 0; i < lookup->holders[slot].count; i++) {
        if (access_allows(request, ACT_READ, lookup->holders[slot].items[i]))
            return GATE_SHOWS;
        if (request->err.kind == ERROR_UNAVAILABLE)
            return GATE_FAILS;
    }
    return GATE_HIDES;
}

static void on_fetched(struct fetch *fetch)
{
    struct lookup *lookup = (struct lookup *)fetch;
    enum passage passage = fetch->failed ? GATE_FAILS : GATE_SHOWS;

    for (size_t i = 0; i < fetch->count && passage != GATE_FAILS; i++) {
        if (fetch->slots[i].activity == NULL)
            continue;
        passage = check_holders(lookup, i);
        if (passage == GATE_SHOWS)
            passage = gate_check(&lookup->gate, &fetch->slots[i].activity->record, fetch->err);
        if (passage != GATE_SHOWS)
            activity_unref(g_steal_pointer(&fetch->slots[i].activity));
    }
    if (passage == GATE_FAILS) {
        request_fail(lookup->request);
        return;
    }
    lookup->request->err.kind = ERROR_NONE;
    lookup->done(lookup);
}

static void read_holders(struct read_job *job, struct db *db)
{
    struct lookup *lookup = CONTAINER_OF(job, struct lookup, job);
    struct request *request = lookup->request;
    g_autoptr(GString) own_feeds = g_string_new("[");

    for (size_t i = 0; i < request->config->group_count; i++) {
        g_autofree char *name = g_strconcat(request->config->groups[i].name, ":", access_user(request), NULL);

        reply_next_item(own_feeds);
        json_write_string(own_feeds, slice_of(name));
    }
    append_text(own_feeds, "]");
    lookup->holders = arena_new(&request->arena, struct names, lookup->fetch.count);
    for (size_t i = 0; i < lookup->fetch.count; i++)
        lookup->holders[i] = holders_read(db, lookup->fetch.slots[i].key, own_feeds->str, &request->arena);
}

static void on_holders_read(struct read_job *job)
{
    struct lookup *lookup = CONTAINER_OF(job, struct lookup, job);

    if (!request_failed_in(lookup->request, job) && fetch_start(&lookup->fetch))
        on_fetched(&lookup->fetch);
}

static void on_gate_open(void *context, const struct read_job *job)
{
    struct lookup *lookup = context;

    if (job != NULL && request_failed_in(lookup->request, job))
        return;
    lookup->job = (struct read_job){ .run = read_holders, .done = on_holders_read };
    if (access_user(lookup->request) != NULL)
        store_read(lookup->request->engine->store, &lookup->job);
    else
        on_holders_read(&lookup->job);
}

struct lookup *lookup_new(struct request *request)
{
    struct lookup *lookup = request_defer(request, release, request_state(request, struct lookup));

    lookup->request = request;
    lookup->fetch = (struct fetch){ .engine = request->engine, .err = &request->err, .done = on_fetched };
    return lookup;
}

void lookup_start(struct lookup *lookup, const char *reader, void (*done)(struct lookup *lookup),
                  void *context)
{
    lookup->done = done;
    lookup->context = context;
    if (gate_open(&lookup->gate, lookup->request->engine, reader, on_gate_open, lookup))
        on_gate_open(lookup, NULL);
}

enum { IDS, FOREIGN_IDS, TIMESTAMPS, FIELDS, READER, ENRICH };

static bool add_keys(struct request *request, struct fetch *fetch)
{
    const char *const *ids = request->args[IDS].list;
    const char *const *foreign_ids = request->args[FOREIGN_IDS].list;
    const char *const *timestamps = request->args[TIMESTAMPS].list;
    struct key key;
    int64_t time = 0;

    if ((ids == NULL) == (foreign_ids == NULL))
        return fail_field(&request->err, "ids",
                          "is required, or else foreign_ids and timestamps, but not both");
    if (list_length(foreign_ids) != list_length(timestamps))
        return fail_field(&request->err, "timestamps", "must have one item for each of foreign_ids");
    for (; ids != NULL && *ids != NULL; ids++) {
        if (!check_id(request, "ids", *ids, &key))
            return false;
        fetch_add(fetch, key);
    }
    for (; foreign_ids != NULL && *foreign_ids != NULL; foreign_ids++, timestamps++) {
        if (!check_time(request, "timestamps", *timestamps, &time))
            return false;
        fetch_add(fetch, key_for_foreign_id(request->engine, *foreign_ids, time));
    }
    return true;
}

static void reply_with_found(struct lookup *lookup)
{
    struct request *request = lookup->request;
    GString *out = request_member(request, "results");

    append_text(out, "[");
    for (size_t i = 0; i < lookup->fetch.count; i++) {
        if (lookup->fetch.slots[i].activity != NULL) {
            reply_next_item(out);
            render_activity(out, lookup->fetch.slots[i].activity, NULL, request->args[FIELDS].list);
        }
    }
    append_text(out, "]");
    request_reply(request);
}

static void run_get(struct request *request)
{
    struct lookup *lookup = lookup_new(request);
    const char *reader = NULL;

    if (add_keys(request, &lookup->fetch) &&
        access_reader(request, request->args[READER].text, NULL, &reader) &&
        access_allows_else(request, ACT_READ, NULL, true))
        lookup_start(lookup, reader, reply_with_found, NULL);
    else
        request_fail(request);
}

const struct command lookup_commands[] = {
    { .name = "activity.get",
      .summary = "Get activities by id, or by foreign id and time. Unknown ones are left out.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "activities" },
      .resource = "activities",
      .user_act = ACT_READ,
      .args = {
          [IDS] = { "ids", ARG_LIST, .doc = "Activity ids.", .max = LOOKUP_MAX },
          [FOREIGN_IDS] = { "foreign_ids", ARG_LIST, .doc = "Foreign ids.", .max = LOOKUP_MAX },
          [TIMESTAMPS] = { "timestamps", ARG_LIST, .doc = "The time of each foreign id.", .max = LOOKUP_MAX },
          [FIELDS] = ARG_FIELDS,
          [READER] = ARG_READER,
          [ENRICH] = ARG_ENRICH,
      } },
    { 0 },
};
