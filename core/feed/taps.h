/* Where a watched feed gets its activities from: itself, its `own` feed and the windows of its follows.
 *
 * Unlike a view, these hold no entries and are never evicted. */
#pragma once

#include "feed/digest.h"
#include "feed/view.h"

struct tap {
    struct tap *next;
    struct tap *other_window; /* on the same source */
    struct source *source;    /* the hub's own, as is `listening` */
    GList listening;
    struct window window;
    struct slice data; /* the follow's */
    uint64_t hash;
    enum link_kind kind;
    char name[];
};

/* A zeroed one is empty. */
struct taps {
    struct tap *first;
    struct table by_name;
    GArray *tombstones;
};

/* One way in which an activity was in the feed before a change, or is after it. */
struct way {
    const char *source; /* NULL for the feed's own entry; lives as long as the move */
    struct slice data;  /* lives as long as the taps */
    bool before;
    bool after;
    bool quiet; /* add_to_many made it */
};

/* On a reader thread. */
void taps_read(struct taps *taps, const char *feed, const struct config *config, struct db *db);
void taps_clear(struct taps *taps);

/* Sets `ways`, an array of struct way, and returns whether the move opened or closed any. */
bool taps_trace(const struct taps *taps, const struct move *move, GArray *ways);
