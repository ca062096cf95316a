/* Takes the drafts of one add to the store.
 *
 * A draft with a foreign id and a time may replace an activity, which on_activity must then see as
 * `previous`. It is first written as one that must be new. Only if that fails are the stored ones read. */
#pragma once

#include "api/draft.h"

struct post {
    struct draft *drafts;
    size_t count;
    const char *list; /* what errors call the drafts, if they came as a list */
    const struct home *homes;
    size_t home_count;
    void (*write_reply)(struct request *request, const struct post *post); /* may be NULL */
};

/* Ends the request. What `post` points to must belong to it. */
void posting_run(struct request *request, struct post post);
