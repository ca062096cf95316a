#include "feed/cache.h"

#include "feed/engine.h"

#include <malloc.h>

/* If everything is in use, a full round would stall the loop. */
#define SECOND_CHANCES_MAX 256

void cache_admit(struct cache *cache, struct cached *item, void (*evict)(struct engine *, struct cached *))
{
    *item = (struct cached){ .older = cache->newest, .evict = evict };
    *(cache->newest != NULL ? &cache->newest->newer : &cache->oldest) = item;
    cache->newest = item;
}

void cache_forget(struct cache *cache, struct cached *item)
{
    *(item->older != NULL ? &item->older->newer : &cache->oldest) = item->newer;
    *(item->newer != NULL ? &item->newer->older : &cache->newest) = item->older;
}

static size_t table_bytes(const struct table *table)
{
    return table->capacity * sizeof(struct table_slot);
}

size_t engine_memory(const struct engine *engine)
{
    return engine->cache.bytes + table_bytes(&engine->feeds) + table_bytes(&engine->activities) +
           table_bytes(&engine->objects);
}

void cache_trim(struct engine *engine, size_t budget)
{
    struct cache *cache = &engine->cache;

    for (int chances = 0; cache->oldest != NULL && engine_memory(engine) > budget;) {
        struct cached *item = cache->oldest;

        if (item->used && chances++ < SECOND_CHANCES_MAX) {
            cache_forget(cache, item);
            cache_admit(cache, item, item->evict);
        } else {
            item->evict(engine, item);
            cache->evictions++;
            chances = 0;
        }
    }
}

size_t counted_size(const void *block)
{
    return block != NULL ? malloc_usable_size((void *)block) + sizeof(size_t) : 0;
}

void *counted_realloc(size_t *ledger, void *block, size_t size)
{
    *ledger -= counted_size(block);
    block = g_realloc(block, size);
    *ledger += counted_size(block);
    return block;
}

void *counted_new(size_t *ledger, size_t size)
{
    void *block = g_malloc0(size);

    *ledger += counted_size(block);
    return block;
}

void counted_free(size_t *ledger, void *block)
{
    *ledger -= counted_size(block);
    g_free(block);
}
