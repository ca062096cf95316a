/* Merging from memory. It stops early, with fewer found than wanted, where memory stops being complete. */
#pragma once

#include "feed/merge.h"

/* Merges the links at `indexes`, and the inbox if asked. */
void warm_merge(struct merge *merge, const struct view *view, const uint32_t *indexes, size_t count,
                bool with_inbox);
