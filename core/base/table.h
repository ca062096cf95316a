/* A hash table of pointers, probed linearly. Unlike GLib's, a lookup can be prefetched, which lets a page
 * overlap its cache misses. A zeroed table is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t hash;
    void *item;
};

struct table {
    struct table_slot *slots;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

/* Keyed anew in each process, so that clients cannot choose names that collide. */
uint64_t hash_text(const char *text);

/* With no `matches`, the first item with this hash. */
static inline void *table_find(const struct table *table, uint64_t hash,
                               bool (*matches)(const void *item, const void *wanted), const void *wanted)
{
    if (table->capacity == 0)
        return NULL;
    for (size_t i = hash;; i++) {
        const struct table_slot *slot = &table->slots[i & (table->capacity - 1)];

        if (slot->item == NULL || (slot->hash == hash && (matches == NULL || matches(slot->item, wanted))))
            return slot->item;
    }
}

static inline void table_prefetch(const struct table *table, uint64_t hash)
{
    if (table->capacity > 0)
        __builtin_prefetch(&table->slots[hash & (table->capacity - 1)]);
}

/* The item must be absent for table_add, and present for table_remove, under this hash; it may have others.
 */
void table_add(struct table *table, uint64_t hash, void *item);
void table_remove(struct table *table, uint64_t hash, const void *item);

/* Frees the slots, not the items. */
void table_clear(struct table *table);
