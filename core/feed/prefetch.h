/* A warm page is a chain of cache misses, each waiting on the last. A request that asks for one more step of
 * it between other work finds the page in the CPU's cache when it runs. This changes nothing but speed. */
#pragma once

#include "feed/engine.h"

enum prefetch_step {
    PREFETCH_FEED,
    PREFETCH_VIEW,
    PREFETCH_INBOX,
    PREFETCH_ENTRIES,
    PREFETCH_STEPS,
};

struct prefetch {
    uint64_t feed_hash; /* 0 if there is nothing to fetch */
    uint64_t owner_hash;
    enum prefetch_step step;
};

void prefetch_start(struct prefetch *prefetch, const struct engine *engine, const char *feed);
void prefetch_advance(struct prefetch *prefetch, const struct engine *engine);
