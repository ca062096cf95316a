/* Works out which committed changes concern which watched feeds, and remembers that for a while.
 *
 *   change --> backlog of digests --> [taps and holders loaded] --> a notice on each watch that it concerns
 *
 * A digest waits in the backlog until every watch's taps are at least as new as it is, so a follow counts
 * from the very change that made it. Nothing here depends on who reads, or on what the caches hold. */
#pragma once

#include "feed/engine.h"
#include "feed/taps.h"

struct hub;

struct notice {
    struct watch *watch;
    struct digest *digest;
    GList of_watch;
    GList of_all;
};

struct watch {
    struct taps taps;
    GQueue notices;         /* oldest first */
    int64_t complete_after; /* it has a notice, or will, for every later change that concerns it */
    GQueue subscribers;     /* the caller's */

    /* The hub's own. */
    int64_t good_until;   /* if it is stale, the last change that its taps are good for */
    int64_t last_altered; /* the last change that may have altered its taps */
    int64_t last_noticed;
    int64_t idle_since;
    GList stale;
    GList idle;
    uint64_t hash;
    bool lingers;
    char feed[];
};

/* `noticed` is called when a watch gets a notice or loses track, and must not call back. */
struct hub *hub_new(struct engine *engine, void (*noticed)(void *context, struct watch *watch),
                    void *context);

/* It starts no more work. */
void hub_stop(struct hub *hub);

/* The store must be idle, and must not be written to again. */
void hub_free(struct hub *hub);

/* Call it about once a second, to forget what is old. */
void hub_tidy(struct hub *hub);

/* With `lingers`, the watch outlives its last subscriber for a while, so that they can resume. */
struct watch *watch_open(struct hub *hub, const char *feed, bool lingers);

/* Once it has no subscribers. */
void watch_release(struct hub *hub, struct watch *watch);

/* Maps the key of each activity that left the feed after this change to the number of the last change in
 * which it did. */
GTree *watch_departures_after(const struct watch *watch, int64_t change);

/* The link in `notices` of the first one after this change, or NULL. */
GList *watch_notices_after(const struct watch *watch, int64_t change);
