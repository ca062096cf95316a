#include "feed/objects.h"

struct object_name {
    enum object_kind kind;
    const char *name;
};

struct loading {
    struct read_job job;
    struct engine *engine;
    GPtrArray *objects; /* by kind */
    struct table by_name;
    void (*done)(void *context, const struct read_job *job);
    void *context;
};

uint64_t object_hash(enum object_kind kind, const char *name)
{
    return hash_text(name) + kind * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t hash_name(struct object_name name)
{
    return object_hash(name.kind, name.name);
}

static bool is_named(const void *item, const void *wanted)
{
    const struct object *object = item;
    const struct object_name *name = wanted;

    return object->type->kind == name->kind && strcmp(object->name, name->name) == 0;
}

struct object *object_get(struct engine *engine, const struct object_type *type, const char *name)
{
    struct object_name wanted = { type->kind, name };
    uint64_t hash = hash_name(wanted);
    struct object *object = table_find(&engine->objects, hash, is_named, &wanted);

    if (object == NULL) {
        size_t name_size = strlen(name) + 1;

        object = g_malloc0(sizeof *object + name_size);
        object->type = type;
        object->hash = hash;
        memcpy(object->name, name, name_size);
    }
    __builtin_prefetch(object->value);
    __builtin_prefetch(object->value != NULL ? (const char *)object->value + 64 : NULL);
    object->cached.used = true;
    object->references++;
    return object;
}

void object_unref(struct object *object)
{
    if (object == NULL || --object->references > 0)
        return;
    if (object->value != NULL)
        object->type->free_value(object->value);
    g_free(object);
}

static void evict(struct engine *engine, struct cached *item)
{
    struct object *object = (struct object *)item;

    cache_forget(&engine->cache, item);
    table_remove(&engine->objects, object->hash, object);
    engine->cache.bytes -= counted_size(object) + object->size;
    object_unref(object);
}

static void keep(struct engine *engine, struct object *object)
{
    struct object_name name = { object->type->kind, object->name };

    if (object->outdated || table_find(&engine->objects, object->hash, is_named, &name) != NULL)
        return;
    object->references++;
    table_add(&engine->objects, object->hash, object);
    cache_admit(&engine->cache, &object->cached, evict);
    engine->cache.bytes += counted_size(object) + object->size;
}

const char **objects_names(struct object *const *objects, size_t count)
{
    const char **names = g_new(const char *, count);

    for (size_t i = 0; i < count; i++)
        names[i] = objects[i]->name;
    return names;
}

static void load_by_type(struct read_job *job, struct db *db)
{
    const GPtrArray *all = ((struct loading *)job)->objects;
    struct object **objects = (struct object **)all->pdata;

    for (guint first = 0, end = 1; first < all->len; end++) {
        if (end == all->len || objects[end]->type != objects[first]->type) {
            objects[first]->type->load(db, &objects[first], end - first);
            first = end;
        }
    }
}

static struct object *find_touched(const struct table *table, const struct change_event *event)
{
    struct object_name name = { event->object, event->name };

    return table_find(table, hash_name(name), is_named, &name);
}

static void mark_outdated(void *context, const struct change_event *event)
{
    struct object *object = event->kind == EVENT_OBJECT ? find_touched(context, event) : NULL;

    if (object != NULL)
        object->outdated = true;
}

static void keep_loaded(struct read_job *job)
{
    g_autofree struct loading *loading = (struct loading *)job;
    g_autoptr(GPtrArray) objects = loading->objects;
    struct engine *engine = loading->engine;

    store_replay(engine->store, job, mark_outdated, &loading->by_name);
    table_clear(&loading->by_name);
    for (guint i = 0; i < objects->len && job->failure == NULL; i++) {
        ((struct object *)objects->pdata[i])->loaded = true;
        keep(engine, objects->pdata[i]);
    }
    cache_trim(engine, engine->config->memory);
    loading->done(loading->context, job);
}

static int compare_kinds(const void *a, const void *b)
{
    return (int)(*(struct object *const *)a)->type->kind - (int)(*(struct object *const *)b)->type->kind;
}

static void add_to_load(struct loading *loading, struct object *object)
{
    const struct object *twin = table_find(&loading->by_name, object->hash, is_named,
                                           &(struct object_name){ object->type->kind, object->name });

    if (twin == object)
        return;
    /* Only the first of a name is watched for writes, so only it may be cached. */
    object->outdated = twin != NULL;
    if (twin == NULL)
        table_add(&loading->by_name, object->hash, object);
    if (twin == NULL || !g_ptr_array_find(loading->objects, object, NULL))
        g_ptr_array_add(loading->objects, object);
}

bool objects_load(struct engine *engine, struct object *const *objects, size_t count,
                  void (*done)(void *context, const struct read_job *job), void *context)
{
    struct loading *loading = NULL;

    for (size_t i = 0; i < count; i++) {
        if (objects[i]->loaded)
            continue;
        if (loading == NULL) {
            loading = g_new(struct loading, 1);
            *loading = (struct loading){
                { .run = load_by_type, .done = keep_loaded }, engine, g_ptr_array_new(), { 0 }, done, context
            };
        }
        add_to_load(loading, objects[i]);
    }
    if (loading == NULL)
        return true;
    g_ptr_array_sort(loading->objects, compare_kinds);
    store_read(engine->store, &loading->job);
    return false;
}

void objects_hear(struct engine *engine, const struct change_event *event)
{
    struct object *object = find_touched(&engine->objects, event);

    if (object != NULL) {
        object->outdated = true;
        evict(engine, &object->cached);
    }
}
