/* Replaces the live configuration and scripts, all or nothing.
 *
 *   files --load--> candidate --trial--> live --next reload--> previous --next reload--> freed
 *
 * Reloads run one at a time, in the order asked. A policy can be freed whatever is in flight, because nothing
 * keeps a pointer into one across a wait: a request has a reference to its config, and nothing else. */
#pragma once

#include "script/policy.h"

struct reloads {
    GQueue waiting; /* requests; the first is under way */
    struct policy *previous;
    const struct config *at_start;
    int64_t loaded_at; /* monotonic */

    /* If set, hears of each outcome before the caller does, with the paths that the reload tried to read. */
    void (*observer)(void *context, const GPtrArray *tried);
    void *observer_context;
};
