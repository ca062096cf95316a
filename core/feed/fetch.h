/* Gets activities ready to show: from the cache, else from the store in one query, with the values that
 * their types compute worked out and stored first. */
#pragma once

#include "feed/activity.h"

struct fetch_slot {
    struct key key;
    struct activity *activity; /* NULL if there is no such activity */
    bool settled;
};

struct fetch {
    struct read_job job;
    struct engine *engine;
    struct fetch_slot *slots;
    size_t count;
    size_t capacity;
    struct error *err; /* filled on failure */
    void (*done)(struct fetch *fetch);
    int64_t queries;
    bool without_values; /* the store refused them */
    bool failed;
};

void fetch_add(struct fetch *fetch, struct key key);

/* Returns true if it finished at once. Otherwise `done` is called later. */
bool fetch_start(struct fetch *fetch);

/* Releases the activities, leaving the fetch ready for more keys. */
void fetch_reset(struct fetch *fetch);
void fetch_clear(struct fetch *fetch);
