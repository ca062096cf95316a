#include "feed/run.h"

#include "feed/cache.h"

#include <string.h>

struct entry *entry_new(size_t *ledger, struct feed *feed, struct key key, int64_t arrived, bool reaches)
{
    struct entry *entry = counted_new(ledger, sizeof *entry);

    *entry = (struct entry){ .key = key, .arrived = arrived, .feed = feed, .reaches = reaches };
    return entry;
}

void entry_release(size_t *ledger, struct entry *entry)
{
    if (--entry->references == 0)
        counted_free(ledger, entry);
}

uint32_t run_rank(const struct run *run, struct key key)
{
    uint32_t low = 0;
    uint32_t high = run->count;

    if (high == 0 || key_equal(key, KEY_TOP) || !key_less(key, run->items[high - 1]->key))
        return high;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (key_less(key, run->items[middle]->key))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void run_reserve(size_t *ledger, struct run *run, uint32_t capacity)
{
    if (capacity <= run->capacity)
        return;
    run->items = counted_realloc(ledger, run->items, capacity * sizeof(struct entry *));
    run->capacity = capacity;
}

void run_insert(size_t *ledger, struct run *run, uint32_t index, struct entry *entry)
{
    if (run->count == run->capacity)
        run_reserve(ledger, run, run->count + run->count / 8 + 4);
    memmove(&run->items[index + 1], &run->items[index], (run->count++ - index) * sizeof(struct entry *));
    run->items[index] = entry;
    entry->references++;
}

void run_remove(size_t *ledger, struct run *run, uint32_t index)
{
    entry_release(ledger, run->items[index]);
    memmove(&run->items[index], &run->items[index + 1], (--run->count - index) * sizeof(struct entry *));
}

void run_trim(size_t *ledger, struct run *run, uint32_t depth, bool forgets)
{
    if (run->count <= depth + depth / 8)
        return;
    uint32_t dropped = run->count - depth;
    run->floor = key_max(run->floor, run->items[dropped - 1]->key);
    for (uint32_t i = 0; i < dropped; i++) {
        if (forgets)
            run->items[i]->state = ENTRY_FORGOTTEN;
        entry_release(ledger, run->items[i]);
    }
    memmove(run->items, &run->items[dropped], depth * sizeof(struct entry *));
    run->count = depth;
}

void run_clear(size_t *ledger, struct run *run)
{
    for (uint32_t i = 0; i < run->count; i++)
        entry_release(ledger, run->items[i]);
    counted_free(ledger, run->items);
    *run = (struct run){ .floor = KEY_TOP };
}
