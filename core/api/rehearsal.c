#include "api/rehearsal.h"

#include "base/json.h"
#include "base/name.h"
#include "store/activities.h"
#include "store/follow_lists.h"

#define BATCH 64
#define PLACES_MAX 8
#define FOLLOWERS_SEARCHED 8
#define SLICE_MICROSECONDS 2000

struct rehearsal_state {
    struct read_job job;
    struct rehearsal *rehearsal;
    uint32_t generation;

    GArray *keys; /* of the activities, listed once; NULL before that */
    size_t keys_read;
    struct arena batch_arena;
    struct sample batch[BATCH];
    size_t batch_size;
    size_t batch_taken;

    GArray *follows; /* of struct sampled_follow */
    struct arena follows_arena;
};

/* ---- On a reader thread */

static struct feed_facts read_feed(struct db *db, const char *name)
{
    struct feed_row row = feed_row_find(db, name);

    return (struct feed_facts){ name, row.followers, row.following };
}

static struct follow_facts copy_follow(struct arena *arena, const struct follow_row *row)
{
    return (struct follow_facts){ .source = arena_text(arena, row->source),
                                  .target = arena_text(arena, row->target),
                                  .data = arena_slice(arena, row->data) };
}

static void keep_key(void *keys, G_GNUC_UNUSED size_t index, const struct record *record)
{
    g_array_append_val(keys, record->key);
}

static void keep_follow(void *context, const struct follow_row *row)
{
    struct rehearsal_state *state = context;
    struct sampled_follow follow = { .facts = copy_follow(&state->follows_arena, row) };

    g_array_append_val(state->follows, follow);
}

static void list_newest(struct rehearsal_state *state, struct db *db)
{
    const struct rehearsal *rehearsal = state->rehearsal;

    state->keys = g_array_sized_new(FALSE, FALSE, sizeof(struct key), BATCH);
    records_read_newest(db, rehearsal->limit, keep_key, state->keys);
    if (rehearsal->take_follow != NULL)
        follows_list_newest(db, (int64_t)rehearsal->limit, keep_follow, state);
    for (guint i = 0; i < state->follows->len; i++) {
        struct sampled_follow *follow = &g_array_index(state->follows, struct sampled_follow, i);

        follow->source = read_feed(db, follow->facts.source);
        follow->target = read_feed(db, follow->facts.target);
    }
}

struct placing {
    struct arena *arena;
    struct feed_facts feed;
    struct place *places;
    size_t first; /* of this feed's */
    size_t count;
};

static void keep_follower(void *context, const struct follow_row *row)
{
    struct placing *placing = context;
    size_t through_colon = feed_name_id(row->source) - row->source;

    for (size_t i = placing->first; i < placing->count; i++)
        if (strncmp(placing->places[i].follow->source, row->source, through_colon) == 0)
            return;
    if (placing->count == PLACES_MAX)
        return;
    struct follow_facts *follow = arena_new(placing->arena, struct follow_facts, 1);
    *follow = copy_follow(placing->arena, row);
    placing->places[placing->count++] = (struct place){ placing->feed, follow };
}

static void read_surroundings(struct db *db, struct arena *arena, struct sample *sample)
{
    struct key key = sample->record->key;
    struct names holders = *holders_read(db, &key, 1, "[]", arena);
    struct placing placing = { arena, .places = arena_new(arena, struct place, PLACES_MAX) };

    for (size_t i = 0; i < holders.count && placing.count < PLACES_MAX; i++) {
        struct follow_listing newest = { holders.items[i], .followers = true, .limit = FOLLOWERS_SEARCHED };

        placing.feed = read_feed(db, holders.items[i]);
        placing.first = placing.count;
        follows_list(db, &newest, keep_follower, &placing);
        if (placing.count == placing.first)
            placing.places[placing.count++].feed = placing.feed;
    }
    sample->homes = homes_read(db, key, arena, &sample->home_count);
    sample->routes = script_targets_read(db, key, arena);
    sample->places = placing.places;
    sample->place_count = placing.count;
}

static void keep_record(void *context, G_GNUC_UNUSED size_t index, const struct record *record)
{
    struct rehearsal_state *state = context;

    state->batch[state->batch_size++] = (struct sample){ .record = record_copy(&state->batch_arena, record) };
}

static void read_batch(struct read_job *job, struct db *db)
{
    struct rehearsal_state *state = (struct rehearsal_state *)job;

    if (state->keys == NULL)
        list_newest(state, db);
    size_t count = MIN(state->keys->len - state->keys_read, BATCH);
    arena_clear(&state->batch_arena);
    state->batch_size = state->batch_taken = 0;
    records_read(db, &g_array_index(state->keys, struct key, state->keys_read), count, keep_record, state);
    state->keys_read += count;
    for (size_t i = 0; i < state->batch_size; i++)
        read_surroundings(db, &state->batch_arena, &state->batch[i]);
}

/* ---- On the loop */

enum progress { PROGRESS_MORE, PROGRESS_NEEDS_BATCH, PROGRESS_FINISHED, PROGRESS_FAILED };

static enum progress take_next(struct rehearsal *rehearsal)
{
    struct rehearsal_state *state = rehearsal->state;
    bool ok = false;

    if (state->batch_taken < state->batch_size) {
        rehearsal->activities_taken++;
        ok = rehearsal->take_activity(rehearsal, &state->batch[state->batch_taken++]);
    } else if (state->keys_read < state->keys->len) {
        return PROGRESS_NEEDS_BATCH;
    } else if (rehearsal->follows_taken < state->follows->len) {
        ok = rehearsal->take_follow(
            rehearsal, &g_array_index(state->follows, struct sampled_follow, rehearsal->follows_taken++));
    } else {
        return PROGRESS_FINISHED;
    }
    return ok ? PROGRESS_MORE : PROGRESS_FAILED;
}

static void swap_tallies(struct rehearsal *rehearsal)
{
    tally_swap(rehearsal->tally, rehearsal->policy);
    tally_swap(rehearsal->live_tally, rehearsal->request->engine->policy);
}

static enum progress take_slice(struct rehearsal *rehearsal)
{
    struct request *request = rehearsal->request;
    int64_t end = g_get_monotonic_time() + SLICE_MICROSECONDS;
    enum progress progress = PROGRESS_FAILED;

    if (request->api->stopping) {
        fail(&request->err, ERROR_UNAVAILABLE, "the server is shutting down");
    } else if (request->engine->generation != rehearsal->state->generation) {
        fail(&request->err, ERROR_CONFLICT, "the server reloaded meanwhile; run it again");
    } else {
        swap_tallies(rehearsal);
        do {
            request->api->rehearsed = policy_config(rehearsal->policy);
            progress = take_next(rehearsal);
        } while (progress == PROGRESS_MORE && g_get_monotonic_time() < end);
        request->api->rehearsed = NULL;
        swap_tallies(rehearsal);
    }
    return progress;
}

static void on_turn(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct rehearsal *rehearsal = context;
    struct engine *engine = rehearsal->request->engine;
    enum progress progress = take_slice(rehearsal);

    /* With no delay at all, libevent would run it again before it looks at the sockets. */
    if (progress == PROGRESS_MORE)
        event_base_once(engine->base, -1, EV_TIMEOUT, on_turn, rehearsal, &(struct timeval){ .tv_usec = 1 });
    else if (progress == PROGRESS_NEEDS_BATCH)
        store_read(engine->store, &rehearsal->state->job);
    else
        rehearsal->done(rehearsal, progress == PROGRESS_FINISHED);
}

static void on_batch(struct read_job *job)
{
    struct rehearsal *rehearsal = ((struct rehearsal_state *)job)->rehearsal;

    if (job->failure == NULL) {
        on_turn(-1, 0, rehearsal);
        return;
    }
    rehearsal->request->err = *job->failure;
    rehearsal->done(rehearsal, false);
}

static void release(void *context)
{
    struct rehearsal *rehearsal = context;
    struct rehearsal_state *state = rehearsal->state;

    g_clear_pointer(&state->keys, g_array_unref);
    g_array_unref(state->follows);
    arena_clear(&state->batch_arena);
    arena_clear(&state->follows_arena);
    tally_free(rehearsal->tally);
    tally_free(rehearsal->live_tally);
}

void rehearsal_start(struct rehearsal *rehearsal)
{
    struct request *request = rehearsal->request;
    struct rehearsal_state *state = rehearsal->state = request_state(request, struct rehearsal_state);

    state->job = (struct read_job){ .run = read_batch, .done = on_batch };
    state->rehearsal = rehearsal;
    state->generation = request->engine->generation;
    state->follows = g_array_new(FALSE, FALSE, sizeof(struct sampled_follow));
    rehearsal->tally = tally_new();
    rehearsal->live_tally = tally_new();
    request_defer(request, release, rehearsal);
    store_read(request->engine->store, &state->job);
}

const char *place_grouping_feed(const struct place *place, const struct policy *policy)
{
    const char *feed = place->follow != NULL ? place->follow->source : place->feed.name;
    const struct group *group = config_group(policy_config(policy), feed);

    return group != NULL && group->kind != GROUP_FLAT ? feed : NULL;
}

json_t *sample_fields(const struct sample *sample)
{
    json_t *fields = json_read_own(sample->record->body);

    if (sample->record->private_values.length > 0)
        json_object_update_new(fields, json_read_own(sample->record->private_values));
    return fields;
}

void sample_compute(const struct sample *sample, struct policy *policy)
{
    json_auto_t *verb = json_read_own(json_find_member(sample->record->body, slice_of("verb")));
    const struct activity_type *type = policy_type(policy, json_string_value(verb));
    struct error err;

    for (size_t i = 0; type != NULL && i < type->field_count; i++) {
        const struct field *field = &type->fields[i];

        if (!field->computed || record_field(sample->record, slice_of(field->name)).length > 0)
            continue;
        json_auto_t *value = policy_compute(policy, field, sample->record, &err);
        if (value == NULL)
            return;
    }
}
