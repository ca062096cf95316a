/* The next stretch of a feed's merge, from memory if it is there and else from the store. */
#pragma once

#include "feed/cold.h"
#include "feed/engine.h"

/* How a route came. Valid until the next stretch is asked for, if candidates_detach is called before the
 * loop moves on. */
struct via {
    const char *source; /* NULL for the feed's own entry */
    struct slice data;  /* the follow's */
};

struct candidates {
    struct read_job job;
    struct engine *engine;
    const struct config *config;
    const char *feed;
    struct error *err; /* filled on failure */
    void (*done)(struct candidates *candidates, bool ok);
    uint32_t kept;         /* how deep memory is filled for this feed */
    bool dates_by_follows; /* a route arrives no earlier than the follow that admits it */

    struct merge merge; /* the caller sets the span and `want`, and reads the keys of the routes */
    struct via *vias;   /* one for each route */

    /* For `explain`. */
    bool from_store;
    int64_t sources;
    int64_t pulled_sources;
    int64_t inbox_entries;
    int64_t queries;

    struct cold_read cold;
    uint32_t layout;
    struct arena copies;
    size_t via_capacity;
    bool detached;
};

/* Returns true if memory had some, or knew that there are none. Otherwise calls `done` later. With
 * `near_top`, memory should have had them, and is filled again. */
bool candidates_next(struct candidates *candidates, bool near_top);

void candidates_detach(struct candidates *candidates);
void candidates_clear(struct candidates *candidates);
