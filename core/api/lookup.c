#include "api/lookup.h"

#include "api/access.h"
#include "api/arguments.h"
#include "api/draft.h"
#include "api/presentation.h"
#include "base/json.h"

#define LOOKUP_MAX 100
#define FOUND_MAX 1000

struct known_id {
    const char *id;
    size_t slot;
};

static void release(void *context)
{
    struct lookup *lookup = context;

    fetch_clear(&lookup->fetch);
    gate_close(&lookup->gate);
    table_clear(&lookup->ids);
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

    lookup->queries += fetch->queries;
    lookup->hidden = arena_new(&lookup->request->arena, bool, fetch->count);
    for (size_t i = 0; i < fetch->count && passage != GATE_FAILS; i++) {
        if (fetch->slots[i].activity == NULL || lookup->sees_all)
            continue;
        passage = check_holders(lookup, i);
        if (passage == GATE_SHOWS)
            passage = gate_check(&lookup->gate, &fetch->slots[i].activity->record, fetch->err);
        lookup->hidden[i] = passage != GATE_SHOWS;
        if (lookup->hidden[i])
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
    struct key *keys = arena_new(&request->arena, struct key, lookup->fetch.count);
    g_autoptr(GString) own_feeds = g_string_new("[");

    for (size_t i = 0; i < request->config->group_count; i++) {
        g_autofree char *name = g_strconcat(request->config->groups[i].name, ":", access_user(request), NULL);

        reply_next_item(own_feeds);
        json_write_string(own_feeds, slice_of(name));
    }
    append_text(own_feeds, "]");
    for (size_t i = 0; i < lookup->fetch.count; i++)
        keys[i] = lookup->fetch.slots[i].key;
    lookup->holders = holders_read(db, keys, lookup->fetch.count, own_feeds->str, &request->arena);
}

static void on_holders_read(struct read_job *job)
{
    struct lookup *lookup = CONTAINER_OF(job, struct lookup, job);

    lookup->queries += job->queries;
    if (!request_failed_in(lookup->request, job) && fetch_start(&lookup->fetch))
        on_fetched(&lookup->fetch);
}

static void on_gate_open(void *context, const struct read_job *job)
{
    struct lookup *lookup = context;

    if (job != NULL && request_failed_in(lookup->request, job))
        return;
    lookup->queries += job != NULL ? job->queries : 0;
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

static bool has_id(const void *known, const void *id)
{
    return strcmp(((const struct known_id *)known)->id, id) == 0;
}

size_t lookup_add_id(struct lookup *lookup, const char *id)
{
    uint64_t hash = hash_text(id);
    struct known_id *known = table_find(&lookup->ids, hash, has_id, id);
    struct key key = KEY_BOTTOM;

    if (known == NULL) {
        known = request_state(lookup->request, struct known_id);
        *known = (struct known_id){ arena_text(&lookup->request->arena, id), lookup->fetch.count };
        table_add(&lookup->ids, hash, known);
        key_parse(id, &key);
        fetch_add(&lookup->fetch, key);
    }
    return known->slot;
}

void lookup_start(struct lookup *lookup, const char *reader, void (*done)(struct lookup *lookup),
                  void *context)
{
    lookup->done = done;
    lookup->context = context;
    if (gate_open(&lookup->gate, lookup->request->engine, reader, on_gate_open, lookup))
        on_gate_open(lookup, NULL);
}

enum { IDS, FOREIGN_IDS, TIMESTAMPS, READER, PRESENTATION };

static bool add_keys(struct request *request, struct fetch *fetch)
{
    const char *const *ids = request->args[IDS].list;
    const char *const *foreign_ids = request->args[FOREIGN_IDS].list;
    const char *const *timestamps = request->args[TIMESTAMPS].list;
    struct key key;
    int64_t time = 0;

    if ((ids == NULL) == (foreign_ids == NULL))
        return fail_field(&request->err, "ids", "is required, or else foreign_ids, but not both");
    if (timestamps != NULL && list_length(foreign_ids) != list_length(timestamps))
        return fail_field(&request->err, "timestamps", "must have one item for each of foreign_ids");
    for (; ids != NULL && *ids != NULL; ids++) {
        if (!check_id(request, "ids", *ids, &key))
            return false;
        fetch_add(fetch, key);
    }
    for (; foreign_ids != NULL && timestamps != NULL && *timestamps != NULL; foreign_ids++, timestamps++) {
        if (!check_time(request, "timestamps", *timestamps, &time))
            return false;
        fetch_add(fetch, key_for_foreign_id(request->engine, *foreign_ids, time));
    }
    return true;
}

static void reply_with_found(void *context)
{
    const struct lookup *lookup = context;
    GString *out = request_member(lookup->request, "results");

    append_text(out, "[");
    for (size_t i = 0; i < lookup->fetch.count; i++) {
        if (lookup->fetch.slots[i].activity != NULL) {
            reply_next_item(out);
            presentation_write_open(lookup->context, out, lookup->fetch.slots[i].activity, NULL);
            append_text(out, "}");
        }
    }
    append_text(out, "]");
    request_reply(lookup->request);
}

static void present_found(struct lookup *lookup)
{
    for (size_t i = 0; i < lookup->fetch.count; i++)
        if (lookup->fetch.slots[i].activity != NULL)
            presentation_add(lookup->context, lookup->fetch.slots[i].activity);
    presentation_load(lookup->context, reply_with_found, lookup);
}

struct getting {
    struct read_job job;
    struct lookup *lookup;
    const char *reader;
    struct key *keys; /* found by foreign id alone */
    size_t key_count;
};

static void look_up(struct read_job *job)
{
    const struct getting *getting = (struct getting *)job;
    struct lookup *lookup = getting->lookup;
    struct request *request = lookup->request;

    if (request_failed_in(request, job))
        return;
    for (size_t i = 0; i < getting->key_count; i++)
        fetch_add(&lookup->fetch, getting->keys[i]);
    lookup_start(lookup, getting->reader, present_found,
                 presentation_new(request, &request->args[PRESENTATION], &lookup->gate));
}

static void find_keys(struct read_job *job, struct db *db)
{
    struct getting *getting = (struct getting *)job;
    struct request *request = getting->lookup->request;
    const char *const *foreign_ids = request->args[FOREIGN_IDS].list;
    size_t each = MIN(LOOKUP_MAX, FOUND_MAX / list_length(foreign_ids));

    getting->keys = arena_new(&request->arena, struct key, each * list_length(foreign_ids));
    for (; *foreign_ids != NULL; foreign_ids++)
        getting->key_count +=
            keys_read_by_foreign_id(db, *foreign_ids, each, getting->keys + getting->key_count);
}

static void run_get(struct request *request)
{
    struct getting *getting = request_state(request, struct getting);

    *getting =
        (struct getting){ .job = { .run = find_keys, .done = look_up }, .lookup = lookup_new(request) };
    if (!add_keys(request, &getting->lookup->fetch) ||
        !access_reader(request, request->args[READER].text, NULL, &getting->reader) ||
        !access_allows_else(request, ACT_READ, NULL, true))
        request_fail(request);
    else if (request->args[FOREIGN_IDS].list != NULL && request->args[TIMESTAMPS].list == NULL)
        store_read(request->engine->store, &getting->job);
    else
        look_up(&getting->job);
}

const struct command lookup_commands[] = {
    { .name = "activity.get",
      .summary = "Get activities by id, or by foreign id. Unknown ones are left out.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "activities" },
      .resource = "activities",
      .user_act = ACT_READ,
      .args = {
          [IDS] = { "ids", ARG_LIST, .doc = "Activity ids.", .max = LOOKUP_MAX },
          [FOREIGN_IDS] = { "foreign_ids", ARG_LIST, .doc = "Foreign ids.", .max = LOOKUP_MAX },
          [TIMESTAMPS] = { "timestamps", ARG_LIST, .doc = "The time of each foreign id. Without it, the newest activities that have each.", .max = LOOKUP_MAX },
          [READER] = ARG_READER,
          [PRESENTATION] = PRESENTATION_ARGS,
      } },
    { 0 },
};
