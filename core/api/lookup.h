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
    struct names *holders; /* for each slot */
    void (*done)(struct lookup *lookup);
    void *context;
};

/* Freed with the request. Add keys to its fetch, then start it. */
struct lookup *lookup_new(struct request *request);

/* `done` may run before this returns. On failure the request is failed instead. */
void lookup_start(struct lookup *lookup, const char *reader, void (*done)(struct lookup *lookup),
                  void *context);
