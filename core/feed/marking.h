/* A feed's marks in memory, and what marking some of its groups would change. */
#pragma once

#include "feed/objects.h"
#include "feed/tally.h"

/* A reference to the feed's marks, to be loaded with objects_load. */
struct object *marks_get(struct engine *engine, const char *feed);

/* Whether the marks, as marks_read gives them, cover what came to the group with this change. */
bool marks_reach(const GArray *all, int64_t group, enum mark_kind kind, int64_t arrived);

/* Whether every member of the cluster was there when it was last marked so. */
bool marks_cover(const struct object *marks, const struct cluster *cluster, enum mark_kind kind);

/* The change that marks each cluster as its `to_mark` says, or NULL if they are so marked already. With
 * `everything`, one mark stands for them all, and covers what is hidden or past the window too. */
struct change *marks_plan(const struct object *marks, const struct tally *tally,
                          const bool everything[MARK_KINDS]);
