/* The one `memory` budget, and eviction under it.
 *
 * Views, activities and objects wait in one queue. Eviction takes from its front, and sends what was used
 * since its last turn to the back. It runs only in cache_trim, so nothing vanishes during a read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct engine;

/* The first member of each evictable thing. */
struct cached {
    struct cached *older;
    struct cached *newer;
    void (*evict)(struct engine *engine, struct cached *item); /* must call cache_forget */
    bool used;
};

struct cache {
    struct cached *oldest;
    struct cached *newest;
    size_t bytes;
    int64_t evictions;
};

void cache_admit(struct cache *cache, struct cached *item, void (*evict)(struct engine *, struct cached *));
void cache_forget(struct cache *cache, struct cached *item);

/* Evicts until the caches fit in `budget`. */
void cache_trim(struct engine *engine, size_t budget);

/* Allocation that keeps `*ledger` equal to what malloc really holds. Size 0 frees. */
void *counted_realloc(size_t *ledger, void *block, size_t size);
void *counted_new(size_t *ledger, size_t size);
void counted_free(size_t *ledger, void *block);
size_t counted_size(const void *block);
