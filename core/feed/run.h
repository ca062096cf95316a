/* Entries in memory, and the sorted runs of them that feeds and inboxes hold.
 *
 * A feed owns its entries and inboxes share them. So a delete marks one entry and visits no inbox, and an
 * inbox spends one pointer on each item. */
#pragma once

#include "base/key.h"

#include <stddef.h>

enum entry_state {
    ENTRY_LIVE,
    ENTRY_REMOVED,
    ENTRY_FORGOTTEN, /* its feed no longer tracks it, so only the store knows if it is still there */
};

struct entry {
    struct key key;
    int64_t arrived;
    struct feed *feed;
    uint32_t references;
    uint8_t state;
    bool reaches;
};

/* Oldest first. It is complete above `floor`, and says nothing about the rest. */
struct run {
    struct entry **items;
    uint32_t count;
    uint32_t capacity;
    struct key floor;
};

/* With no references yet. */
struct entry *entry_new(size_t *ledger, struct feed *feed, struct key key, int64_t arrived, bool reaches);
void entry_release(size_t *ledger, struct entry *entry);

/* How many items lie at or below `key`. */
uint32_t run_rank(const struct run *run, struct key key);

void run_reserve(size_t *ledger, struct run *run, uint32_t capacity);
void run_insert(size_t *ledger, struct run *run, uint32_t index, struct entry *entry);
void run_remove(size_t *ledger, struct run *run, uint32_t index);

/* Once the run is an eighth over `depth`, drops the oldest and raises the floor. An owner `forgets` them. */
void run_trim(size_t *ledger, struct run *run, uint32_t depth, bool forgets);

void run_clear(size_t *ledger, struct run *run);
