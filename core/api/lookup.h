/* Gets activities by key, as one reader may see them.
 *
 * Besides passing the gate, an activity that a user token asks for must be that user's own, or be in a feed
 * that the token may read. */
#pragma once

#include "api/request.h"
#include "feed/fetch.h"
#include "feed/gate.h"
#include "store/entries.h"

struct lookup {
    struct fetch fetch; /* in the end, a slot's activity is NULL unless the reader may see it */
    struct read_job job;
    struct request *request;
    struct gate gate;
    bool sees_all; /* may be set before it starts, to skip every check */
    bool *hidden;  /* in the end, for each slot: the activity exists, and the reader may not see it */
    int64_t queries;
    struct names *holders; /* for each slot */
    struct table ids;
    void (*done)(struct lookup *lookup);
    void *context;
};

/* Freed with the request. Add keys to its fetch, then start it. */
struct lookup *lookup_new(struct request *request);

/* Returns the slot, which is the same for the same id. Any text that is no activity's id finds none. */
size_t lookup_add_id(struct lookup *lookup, const char *id);

/* `done` may run before this returns. On failure the request is failed instead. */
void lookup_start(struct lookup *lookup, const char *reader, void (*done)(struct lookup *lookup),
                  void *context);
