#include "feed/fetch.h"

#include "base/json.h"
#include "store/activities.h"

/* Computed values on their way to the store. Reads that need them wait, so each is computed once. */
struct flight {
    struct engine *engine;
    GArray *keys;
    GPtrArray *waiting;
};

void fetch_add(struct fetch *fetch, struct key key)
{
    if (fetch->count == fetch->capacity) {
        fetch->capacity = MAX(fetch->capacity * 2, 30);
        fetch->slots = g_renew(struct fetch_slot, fetch->slots, fetch->capacity);
    }
    fetch->slots[fetch->count++] = (struct fetch_slot){ .key = key };
    table_prefetch(&fetch->engine->activities, key_hash(key));
}

void fetch_reset(struct fetch *fetch)
{
    for (size_t i = 0; i < fetch->count; i++)
        activity_unref(fetch->slots[i].activity);
    fetch->count = 0;
}

void fetch_clear(struct fetch *fetch)
{
    fetch_reset(fetch);
    g_free(g_steal_pointer(&fetch->slots));
    fetch->capacity = 0;
}

static void resume(struct fetch *fetch)
{
    if (fetch->failed || fetch_start(fetch))
        fetch->done(fetch);
}

/* Returns whether every slot is settled. */
static bool take_from_cache(struct fetch *fetch)
{
    struct engine *engine = fetch->engine;
    bool all = true;

    for (size_t i = 0; i < fetch->count; i++)
        activity_prefetch_header(table_find(&engine->activities, key_hash(fetch->slots[i].key), NULL, NULL));
    for (struct fetch_slot *slot = fetch->slots; slot < fetch->slots + fetch->count; slot++) {
        if (!slot->settled && (slot->activity = activities_find(engine, slot->key)) != NULL) {
            activity_ref(slot->activity)->cached.used = true;
            slot->settled = true;
        }
        all &= slot->settled;
    }
    return all;
}

static void fill_slot(void *context, size_t index, const struct record *record)
{
    ((struct fetch_slot **)context)[index]->activity = activity_new(record);
}

static void load_missing(struct read_job *job, struct db *db)
{
    struct fetch *fetch = (struct fetch *)job;
    g_autofree struct fetch_slot **missing = g_new(struct fetch_slot *, fetch->count);
    g_autofree struct key *keys = g_new(struct key, fetch->count);
    size_t count = 0;

    for (size_t i = 0; i < fetch->count; i++) {
        if (!fetch->slots[i].settled) {
            keys[count] = fetch->slots[i].key;
            missing[count++] = &fetch->slots[i];
        }
    }
    records_read(db, keys, count, fill_slot, missing);
}

static void mark_outdated(void *context, const struct change_event *event)
{
    struct fetch *fetch = context;

    for (size_t i = 0; event->kind == EVENT_ACTIVITY && i < fetch->count; i++)
        if (fetch->slots[i].activity != NULL && key_equal(fetch->slots[i].key, event->key))
            fetch->slots[i].activity->outdated |= !fetch->slots[i].settled;
}

static void keep_loaded(struct read_job *job)
{
    struct fetch *fetch = (struct fetch *)job;
    struct engine *engine = fetch->engine;

    fetch->queries += job->queries;
    if (job->failure != NULL) {
        *fetch->err = *job->failure;
        fetch->failed = true;
    }
    store_replay(engine->store, job, mark_outdated, fetch);
    for (struct fetch_slot *slot = fetch->slots; slot < fetch->slots + fetch->count; slot++) {
        if (!slot->settled && slot->activity != NULL && !slot->activity->outdated)
            activities_keep(engine, slot->activity);
        slot->settled = true;
    }
    cache_trim(engine, engine->config->memory);
    resume(fetch);
}

static void land(struct change *change, void *context)
{
    g_autofree struct flight *flight = context;
    g_autoptr(GArray) keys = flight->keys;
    g_autoptr(GPtrArray) waiting = flight->waiting;

    for (guint i = 0; i < keys->len; i++)
        table_remove(&flight->engine->computing, key_hash(g_array_index(keys, struct key, i)), flight);
    for (guint i = 0; i < waiting->len; i++) {
        struct fetch *fetch = waiting->pdata[i];

        fetch->without_values |= change->refusal.kind != ERROR_NONE;
        resume(fetch);
    }
}

/* A function that throws is logged, and leaves its value out. One over its budget fails the read. */
static json_t *compute_values(struct fetch *fetch, const struct record *record)
{
    const struct activity_type *type = activity_type(fetch->engine, record);
    json_t *values = json_object();

    for (const struct field *field = type->fields; field < type->fields + type->field_count; field++) {
        struct error err;

        if (!field->computed || fetch->failed || record_field(record, slice_of(field->name)).length > 0)
            continue;
        json_auto_t *value = policy_compute(fetch->engine->policy, field, record, &err);
        if (value != NULL && !json_is_null(value))
            json_object_set(values, field->name, value);
        if (value == NULL && err.kind == ERROR_UNAVAILABLE) {
            *fetch->err = err;
            fetch->failed = true;
        }
    }
    return values;
}

struct takeoff {
    struct flight *flight;
    struct change *change;
};

/* Returns the flight that will store the activity's values, or NULL if it has none to store. */
static struct flight *board(struct fetch *fetch, struct activity *activity, struct takeoff *takeoff)
{
    struct engine *engine = fetch->engine;
    struct key key = activity->record.key;
    struct flight *flight = table_find(&engine->computing, key_hash(key), NULL, NULL);

    if (flight != NULL)
        return flight;
    json_auto_t *values = compute_values(fetch, &activity->record);
    if (json_object_size(values) == 0) {
        activity->lacks_values = fetch->failed;
        return NULL;
    }
    if (takeoff->flight == NULL) {
        takeoff->change = engine_change(engine);
        takeoff->flight = g_new(struct flight, 1);
        *takeoff->flight =
            (struct flight){ engine, g_array_new(FALSE, FALSE, sizeof key), g_ptr_array_new() };
    }
    g_autoptr(GString) text = g_string_new(NULL);
    json_write(text, values);
    change_keep_computed(takeoff->change, key, slice_of(text->str));
    g_array_append_val(takeoff->flight->keys, key);
    table_add(&engine->computing, key_hash(key), takeoff->flight);
    return takeoff->flight;
}

/* Empties the slots that must be read again, and returns a flight to wait for first, or NULL. */
static struct flight *complete_values(struct fetch *fetch, bool *again)
{
    struct takeoff takeoff = { 0 };
    struct flight *awaited = NULL;

    for (struct fetch_slot *slot = fetch->slots; slot < fetch->slots + fetch->count; slot++) {
        struct activity *activity = slot->activity;

        if (activity == NULL)
            continue;
        activity_render(fetch->engine, activity);
        if (!activity->lacks_values || fetch->without_values)
            continue;
        /* An outdated copy may lack only what another read has just stored. */
        struct flight *flight = activity->outdated ? NULL : board(fetch, activity, &takeoff);
        awaited = flight != NULL ? flight : awaited;
        if (flight != NULL || activity->outdated) {
            activity_unref(activity);
            *slot = (struct fetch_slot){ .key = slot->key };
            *again = true;
        }
    }
    if (takeoff.flight == NULL)
        return awaited;
    store_write(fetch->engine->store, takeoff.change, land, takeoff.flight);
    return takeoff.flight;
}

bool fetch_start(struct fetch *fetch)
{
    for (bool again = true; again && !fetch->failed;) {
        if (!take_from_cache(fetch)) {
            fetch->job = (struct read_job){ .run = load_missing, .done = keep_loaded };
            store_read(fetch->engine->store, &fetch->job);
            return false;
        }
        again = false;
        struct flight *flight = complete_values(fetch, &again);
        if (flight != NULL && !fetch->failed) {
            g_ptr_array_add(flight->waiting, fetch);
            return false;
        }
    }
    return true;
}
