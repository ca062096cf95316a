/* A cache of the small things that reads look up by name. An object never changes once it is loaded: a
 * write drops it, and the next read loads it again. */
#pragma once

#include "feed/engine.h"

struct object;

struct object_type {
    enum object_kind kind;
    /* On a reader thread: sets `value` and `size` of each. A thing that does not exist keeps a NULL value. */
    void (*load)(struct db *db, struct object **objects, size_t count);
    GDestroyNotify free_value;
};

struct object {
    struct cached cached;
    const struct object_type *type;
    void *value;
    size_t size;
    uint64_t hash;
    uint32_t references;
    bool loaded;
    bool outdated;
    char name[];
};

/* NULL is fine. */
static inline void object_prefetch(const struct object *object)
{
    if (object != NULL) {
        __builtin_prefetch(object);
        __builtin_prefetch(object->name);
        __builtin_prefetch(object->name + 32);
    }
}

uint64_t object_hash(enum object_kind kind, const char *name);

/* A reference to the cached object, or to a new one that is not loaded yet. */
struct object *object_get(struct engine *engine, const struct object_type *type, const char *name);
void object_unref(struct object *object);

/* For a `load`. The caller frees the array. */
const char **objects_names(struct object *const *objects, size_t count);

/* Loads those that are not, with one call of each type's `load`. Returns true if all were loaded already;
 * otherwise calls `done` later, with the job that tells of failure and of the queries made. */
bool objects_load(struct engine *engine, struct object *const *objects, size_t count,
                  void (*done)(void *context, const struct read_job *job), void *context);

/* Applies an EVENT_OBJECT. */
void objects_hear(struct engine *engine, const struct change_event *event);
