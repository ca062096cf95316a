#include "feed/activity.h"

#include "base/json.h"

static struct slice copy_into(char **room, struct slice text)
{
    struct slice copy = { *room, text.length };

    if (text.length == 0)
        return (struct slice){ 0 };
    *room = mempcpy(*room, text.bytes, text.length);
    return copy;
}

struct activity *activity_new(const struct record *record)
{
    struct slice author = { record->author, strlen(record->author) + 1 };
    struct activity *activity = g_malloc(sizeof *activity + author.length + record->body.length +
                                         record->computed.length + record->private_values.length);
    char *room = activity->text;

    memset(activity, 0, offsetof(struct activity, text));
    activity->references = 1;
    activity->record = *record;
    activity->record.author = copy_into(&room, author).bytes;
    activity->record.body = copy_into(&room, record->body);
    activity->record.computed = copy_into(&room, record->computed);
    activity->record.private_values = copy_into(&room, record->private_values);
    return activity;
}

struct activity *activity_ref(struct activity *activity)
{
    activity->references++;
    return activity;
}

void activity_unref(struct activity *activity)
{
    if (activity == NULL || --activity->references > 0)
        return;
    g_free(activity->rendering);
    g_free(activity);
}

const struct activity_type *activity_type(const struct engine *engine, const struct record *record)
{
    /* A notification's verb is its reason, and has nothing to do with a type of the same name. */
    if (!policy_has_types(engine->policy) ||
        json_find_member(record->private_values, slice_of(QUEUED_NOTIFICATION)).length > 0)
        return NULL;
    json_auto_t *verb = json_read_own(json_find_member(record->body, slice_of("verb")));
    return policy_type(engine->policy, json_string_value(verb));
}

static void append_member(GString *out, const struct json_member *member)
{
    append_text(out, out->len > 0 ? "," : "{");
    json_write_member(out, member);
}

/* A sender's null makes way for a computed value. */
static bool yields_to_computed(const struct record *record, const struct json_member *member)
{
    return slice_is(member->value, "null") && json_find_member(record->computed, member->name).length > 0;
}

static GString *render_typed(const struct record *record, const struct activity_type *type)
{
    GString *out = g_string_sized_new(record->body.length + record->computed.length);

    for (struct json_member member = { 0 }; json_next_member(record->body, &member);) {
        const struct field *field = type_field(type, member.name);

        if (field != NULL ? !field->is_private && !yields_to_computed(record, &member)
                          : type->open || record_field_is_builtin(member.name))
            append_member(out, &member);
    }
    for (struct json_member member = { 0 }; json_next_member(record->computed, &member);) {
        const struct field *field = type_field(type, member.name);

        if (field != NULL && !field->is_private &&
            record_field(record, member.name).bytes == member.value.bytes)
            append_member(out, &member);
    }
    append_text(out, "}");
    return out;
}

static bool is_cached(const struct activity *activity)
{
    return activity->cached.evict != NULL;
}

void activity_render(struct engine *engine, struct activity *activity)
{
    if (activity->generation == engine->generation)
        return;
    const struct record *record = &activity->record;
    const struct activity_type *type = activity_type(engine, record);
    g_autoptr(GString) typed = type != NULL ? render_typed(record, type) : NULL;
    size_t before = counted_size(activity->rendering);

    g_free(g_steal_pointer(&activity->rendering));
    activity->shown = record->body;
    activity->plain_from = 0;
    if (typed != NULL && !slice_is(record->body, typed->str)) {
        activity->rendering = g_strndup(typed->str, typed->len);
        activity->shown = (struct slice){ activity->rendering, typed->len };
    }
    if (is_cached(activity))
        engine->cache.bytes += counted_size(activity->rendering) - before;
    activity->lacks_values = false;
    for (size_t i = 0; type != NULL && i < type->field_count; i++)
        activity->lacks_values |=
            type->fields[i].computed && record_field(record, slice_of(type->fields[i].name)).length == 0;
    activity->generation = engine->generation;
}

static bool has_key(const void *activity, const void *key)
{
    return key_equal(((const struct activity *)activity)->record.key, *(const struct key *)key);
}

struct activity *activities_find(struct engine *engine, struct key key)
{
    return table_find(&engine->activities, key_hash(key), has_key, &key);
}

static void evict(struct engine *engine, struct cached *item)
{
    struct activity *activity = (struct activity *)item;

    cache_forget(&engine->cache, item);
    item->evict = NULL;
    table_remove(&engine->activities, key_hash(activity->record.key), activity);
    engine->cache.bytes -= counted_size(activity) + counted_size(activity->rendering);
    activity_unref(activity);
}

void activities_keep(struct engine *engine, struct activity *activity)
{
    if (activities_find(engine, activity->record.key) != NULL)
        return;
    table_add(&engine->activities, key_hash(activity->record.key), activity_ref(activity));
    cache_admit(&engine->cache, &activity->cached, evict);
    engine->cache.bytes += counted_size(activity) + counted_size(activity->rendering);
}

void activities_hear(struct engine *engine, const struct change_event *event, bool wanted)
{
    struct activity *activity = activities_find(engine, event->key);

    if (activity != NULL) {
        activity->outdated = true;
        evict(engine, &activity->cached);
    }
    if (event->created != NULL && wanted) {
        activity = activity_new(event->created);
        activities_keep(engine, activity);
        activity_unref(activity);
    }
}
