/* One round of one method: read what is due, judge each row as of now, and claim those that may go.
 *
 * The worker and applications that claim over the API both go through here. Rows of in_app are delivered in
 * the same change. */
#pragma once

#include "feed/engine.h"

#define ROUND_MAX 250 /* messages */

struct claim {
    json_t *message;
    int64_t first; /* with `number`, what a report names */
    int64_t number;
};

struct round_outcome {
    const struct error *failure; /* or NULL */
    const struct claim *claims;
    size_t claim_count;
    int64_t next_due; /* of the rows that it did not reach; DUE_CLAIMED or more for none */
};

/* A claim lasts until `lease_end`, which may be DUE_CLAIMED. The outcome lasts until `done` returns, always
 * later. */
void round_start(struct engine *engine, const char *method, int64_t limit, int64_t lease_end,
                 void (*done)(void *context, const struct round_outcome *outcome), void *context);
