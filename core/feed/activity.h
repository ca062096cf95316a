/* Activities in memory: the stored text, and what of it the live types let a reader see. */
#pragma once

#include "feed/engine.h"

/* What a plain page touches comes last, next to the text. */
struct activity {
    struct cached cached;
    char *rendering; /* holds `shown` if that is not the body */
    struct record record;
    struct slice shown; /* a JSON object, without `origin` */
    uint32_t references;
    uint32_t generation; /* of the policy that `shown` follows */
    uint32_t plain_from; /* enrichment changes nothing in `shown` from here on; 0 until it has looked */
    bool lacks_values;   /* its type computes a field that it does not have */
    bool outdated;       /* it was written again after this copy was read */
    char text[];
};

static inline void activity_prefetch_header(const struct activity *activity)
{
    if (activity != NULL) {
        __builtin_prefetch(activity);
        __builtin_prefetch(&activity->shown);
    }
}

/* Worth calling a few activities ahead of the one being written; a whole page at once is more than the CPU
 * takes. */
static inline void activity_prefetch_text(const struct activity *activity)
{
    for (size_t offset = 0; activity != NULL && offset < MIN(activity->shown.length, 1024) + 64; offset += 64)
        __builtin_prefetch(activity->shown.bytes + offset);
}

/* Copies the record. Any thread may call this. */
struct activity *activity_new(const struct record *record);
struct activity *activity_ref(struct activity *activity);
void activity_unref(struct activity *activity);

/* Brings `shown` and `lacks_values` in line with the live policy. */
void activity_render(struct engine *engine, struct activity *activity);

/* NULL if no script declares it. */
const struct activity_type *activity_type(const struct engine *engine, const struct record *record);

/* Borrowed, and NULL if it is not cached. */
struct activity *activities_find(struct engine *engine, struct key key);

/* Caches the activity unless it is there already. */
void activities_keep(struct engine *engine, struct activity *activity);

/* Applies an EVENT_ACTIVITY. A new activity is cached if readers in memory are about to want it. */
void activities_hear(struct engine *engine, const struct change_event *event, bool wanted);
