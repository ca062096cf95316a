/* Merging from the store, on a reader thread. It touches nothing of the loop's, and leaves behind a view
 * whose feeds hold the top entries that it read, for the registry to adopt. */
#pragma once

#include "feed/merge.h"
#include "script/config.h"

struct cold_read {
    const char *feed;
    const struct config *config;
    uint32_t source_depth;
    size_t warm_depth; /* load the top of the merge this far as well; 0 for none */

    /* The outcome. The merge's routes point to the view's feeds. */
    struct view *view;
    size_t bytes;
};

void cold_merge(struct cold_read *read, struct merge *merge, struct db *db);
