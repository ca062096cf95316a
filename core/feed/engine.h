/* All that one event loop owns: the store's near end, the live policy and the caches.
 *
 * The caches learn of writes only from committed changes, in order, before the write is acknowledged. */
#pragma once

#include "base/clock.h"
#include "feed/cache.h"
#include "script/policy.h"
#include "store/store.h"

#include <event2/event.h>

/* So that a group with no inbox still reads its first pages from memory. */
#define SOURCE_DEPTH_MIN 128

struct engine {
    struct event_base *base;
    struct store *store;
    struct clock clock;

    struct policy *policy;
    const struct config *config;
    uint32_t generation;   /* counts policies, from 1; inboxes and renderings of an older one are rebuilt */
    uint32_t layout;       /* counts changes to the groups' settings; views of an older one are dropped */
    uint32_t source_depth; /* entries kept in memory for one source */

    struct cache cache;
    struct table feeds;
    struct table activities;
    struct table objects;
    struct table computing; /* the activities whose computed values are on their way to the store */
    GQueue pushes;          /* those too wide to finish at once */

    struct event *store_event;
    struct event *push_event;

    struct {
        int64_t views;
        int64_t inbox_entries;
        int64_t pushes;
        int64_t warm_reads;
        int64_t cold_reads;
    } counts;
};

/* Takes `store`, and borrows `policy` until it is replaced. */
struct engine *engine_new(struct event_base *base, struct store *store, struct policy *policy);

/* The store must be idle. */
void engine_free(struct engine *engine);

void engine_set_policy(struct engine *engine, struct policy *policy);

/* Bytes that count against the budget. */
size_t engine_memory(const struct engine *engine);

/* A change stamped with the engine's clock. */
struct change *engine_change(struct engine *engine);
