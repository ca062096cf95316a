/* The lazy merge of ordered lanes, the same for lanes in memory and lanes in the store.
 *
 * A lane starts as a mere bound on its newest key, and is opened only if that bound comes to the top. So a
 * page costs one comparison for each quiet source, and reads only as far into the others as it needs. */
#pragma once

#include "feed/view.h"

enum lane_state {
    LANE_ENTRY,   /* `head` is an entry's key */
    LANE_BOUND,   /* not yet opened; nothing in it lies above `head` */
    LANE_HORIZON, /* it cannot tell what lies at or below `head` */
    LANE_END,
};

struct lane {
    struct key head;
    uint32_t index; /* the owner's, as is `cursor` */
    uint32_t state;
    void *cursor;
};

/* One route by which an activity is in a feed. */
struct route {
    struct key key;
    int64_t arrived;
    const struct feed *feed;
    struct entry *entry; /* NULL if it was read from the store */
};

struct merge {
    struct key from; /* the span, inclusive at both ends */
    struct key to;
    size_t want;                /* activities, each with all of its routes */
    const struct view *burying; /* whose tombstones apply, or NULL */

    /* The outcome. Everything in the span above `rest` is in `routes`, newest first. */
    struct route *routes;
    size_t route_count;
    size_t route_capacity;
    size_t found;
    struct key rest; /* KEY_BOTTOM at the end of the span */
    int64_t entries_read;
};

struct lane_driver {
    /* Opens the lane or moves it on, setting `head` and `state`. */
    void (*advance)(struct lane_driver *driver, struct lane *lane);
    struct route (*route)(struct lane_driver *driver, const struct lane *lane);
};

/* Adds a bound for the link, unless it has nothing in the span. */
static inline void merge_add_link(const struct merge *merge, struct lane *lanes, size_t *count,
                                  const struct view *view, uint32_t index)
{
    const struct link *link = &view->links[index];
    struct key head = key_min(link_highest(link), merge->from);

    if (key_less(KEY_BOTTOM, head) && !key_less(head, link_lowest(link)))
        lanes[(*count)++] = (struct lane){ head, index, LANE_BOUND, NULL };
}

/* Reorders `lanes`. Reuses the array of an earlier outcome. */
void merge_run(struct merge *merge, struct lane *lanes, size_t count, struct lane_driver *driver);
void merge_clear(struct merge *merge);
