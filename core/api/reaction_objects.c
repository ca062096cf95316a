#include "api/reaction_objects.h"

#include "api/request.h"

static void write_json(GString *out, const char *name, struct slice value)
{
    g_string_append_printf(out, ",\"%s\":", name);
    append_bytes(out, value.bytes, value.length);
}

static void write_time(GString *out, const char *name, int64_t time)
{
    g_string_append_printf(out, ",\"%s\":", name);
    reply_write_time(out, time);
}

static void write_open(GString *out, const struct reaction *reaction)
{
    g_string_append_printf(
        out, "{\"id\":\"%s\",\"kind\":\"%s\",\"activity_id\":\"%s\",\"user_id\":\"%s\",\"parent\":\"%s\"",
        reaction->id, reaction->kind, reaction->activity_id, reaction->user, reaction_parent(reaction));
    write_json(out, "data", reaction->data);
    if (reaction->target_feeds.length > 0)
        write_json(out, "target_feeds", reaction->target_feeds);
    write_time(out, "created_at", reaction->created_at);
    write_time(out, "updated_at", reaction->updated_at);
    if (reaction->deleted_at != 0)
        write_time(out, "deleted_at", reaction->deleted_at);
    write_json(out, "children_counts", reaction->children_counts);
}

/* Returns where it starts. */
static size_t pack(GString *out, const char *prefix, const char *text)
{
    size_t start = out->len;

    append_text(out, prefix);
    append_bytes(out, text, strlen(text) + 1);
    return start;
}

struct shown_reaction *shown_reaction_new(const struct reaction *reaction)
{
    g_autoptr(GString) packed = g_string_sized_new(1000);

    write_open(packed, reaction);
    size_t reference = pack(packed, "SR:", reaction->id);
    size_t user = pack(packed, "SU:", reaction->user);
    size_t activity = pack(packed, "", reaction->activity_id);
    size_t kind = pack(packed, "", reaction->kind);
    struct shown_reaction *shown = g_malloc(sizeof *shown + packed->len);
    const char *room = shown->room;
    size_t counts_length = reaction->children_counts.length;

    *shown = (struct shown_reaction){ .reference = room + reference,
                                      .id = room + reference + strlen("SR:"),
                                      .user_reference = room + user,
                                      .user = room + user + strlen("SU:"),
                                      .activity_id = room + activity,
                                      .kind = room + kind,
                                      .children_counts = { room + reference - counts_length, counts_length },
                                      .text = { room, reference },
                                      .deleted = reaction->deleted_at != 0 };
    memcpy(shown->room, packed->str, packed->len);
    return shown;
}

static void fill_reaction(void *context, size_t index, const struct reaction *reaction)
{
    struct object *object = ((struct object **)context)[index];

    object->value = shown_reaction_new(reaction);
    object->size = counted_size(object->value);
}

static void load_reactions(struct db *db, struct object **objects, size_t count)
{
    g_autofree const char **ids = objects_names(objects, count);

    reactions_read(db, ids, count, fill_reaction, objects);
}

static void fill_counts(void *context, size_t index, struct slice counts)
{
    struct object *object = ((struct object **)context)[index];

    if (slice_is(counts, "{}"))
        return;
    object->value = g_memdup2(counts.bytes, counts.length);
    object->size = counts.length;
}

static void load_counts(struct db *db, struct object **objects, size_t count)
{
    g_autofree const char **subjects = objects_names(objects, count);

    reaction_counts_read(db, subjects, count, fill_counts, objects);
}

/* A GPtrArray, and its smallest block of pointers. */
#define LIST_BYTES 192

static void fill_list(void *context, size_t index, const struct reaction *reaction)
{
    struct object *object = ((struct object **)context)[index];
    struct shown_reaction *shown = shown_reaction_new(reaction);

    if (object->value == NULL) {
        object->value = g_ptr_array_new_with_free_func(g_free);
        object->size = LIST_BYTES;
    }
    g_ptr_array_add(object->value, shown);
    object->size += counted_size(shown) + sizeof shown;
}

int list_depth(const struct object_type *type)
{
    if (type == &deep_latest_objects || type == &deep_children_objects)
        return DEEP_DEPTH;
    return type == &children_objects ? CHILDREN_DEPTH : LATEST_DEPTH;
}

static void load_lists(struct db *db, struct object **objects, size_t count)
{
    g_autofree const char **names = objects_names(objects, count);

    reactions_read_newest(db, names, count, list_depth(objects[0]->type), fill_list, objects);
}

#define LIST_TYPE(kind)                                       \
    {                                                         \
        (kind), load_lists, (GDestroyNotify)g_ptr_array_unref \
    }

const struct object_type reaction_objects = { OBJECT_REACTION, load_reactions, g_free };
const struct object_type count_objects = { OBJECT_REACTION_COUNTS, load_counts, g_free };
const struct object_type latest_objects = LIST_TYPE(OBJECT_LATEST_REACTIONS);
const struct object_type deep_latest_objects = LIST_TYPE(OBJECT_LATEST_REACTIONS_DEEP);
const struct object_type own_objects = LIST_TYPE(OBJECT_OWN_REACTIONS);
const struct object_type children_objects = LIST_TYPE(OBJECT_CHILDREN);
const struct object_type deep_children_objects = LIST_TYPE(OBJECT_CHILDREN_DEEP);
