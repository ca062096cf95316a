/* The shapes of feeds in memory.
 *
 *   view of timeline:bob          feed user:ann
 *     links ----------------------> entries: its newest, complete above a floor
 *     inbox <------ push ---------- listeners: the views that link to it
 *
 * A view is what it takes to read a feed: a link to the feed itself and one for each window. A reader thread
 * builds views and feeds privately, and the registry then adopts them. */
#pragma once

#include "feed/cache.h"
#include "feed/run.h"
#include "store/follows.h"

enum link_kind {
    LINK_SELF,
    LINK_OWN, /* the group's `own` setting */
    LINK_FOLLOW,
};

/* What few links have. */
struct link_extra {
    struct key ceiling;
    size_t data_length;
    char data[];
};

struct link {
    struct feed *feed;
    struct window window;
    struct link_extra *extra;
    uint32_t listener; /* its index among the feed's */
    uint16_t see_last; /* the followers_see_last that applies, or 0 */
    uint8_t kind;
};

/* Which new entries belong in a listener's inbox. */
enum appetite { TAKES_NONE, TAKES_REACHING, TAKES_ALL };

struct listener {
    struct view *view;
    uint32_t link;
    uint8_t appetite;
};

struct feed {
    struct key newest;
    int64_t last_late;
    struct run entries;
    struct view *view; /* if it is being read */
    uint64_t hash;
    int64_t followers;
    int64_t following;
    struct listener *listeners;
    uint32_t listener_count;
    uint32_t listener_capacity;
    uint32_t decided; /* the generation of the policy that set `pushed` */
    bool pushed;
    char name[];
};

struct view {
    struct cached cached;
    struct run inbox;    /* the top of the merge of the links that are not pulled */
    uint32_t generation; /* of the policy that the inbox was built under; 0 if there is none */
    uint32_t inbox_depth;
    uint32_t layout;
    uint32_t pulled_count;
    uint32_t *pulled; /* indexes of links */
    struct feed *feed;
    GArray *tombstones;
    struct link *links; /* by their feeds' hashes, then oldest window first */
    uint32_t link_count;
    bool has_data; /* some follow does */
    bool deep;     /* its sources were loaded far enough to fill the inbox */
};

struct feed *feed_new(size_t *ledger, const struct feed_row *row);
void feed_free(size_t *ledger, struct feed *feed);

/* Brings a feed up to date. Returns the entry that inboxes should get, with a reference, or NULL. */
struct entry *feed_hear(size_t *ledger, struct feed *feed, const struct change_event *event, uint32_t depth);

/* Moves the entries that lie below the floor of `feed` over from `deeper`, which is as up to date. */
void feed_deepen(size_t *ledger, struct feed *feed, struct feed *deeper);

/* Leaves the feeds alone. */
void view_free(size_t *ledger, struct view *view);

/* The link to the named feed with the latest window, or NULL. */
struct link *view_find_link(const struct view *view, uint64_t hash, const char *name);

/* Whether the view hides this activity when it comes from another feed. */
bool view_buries(const struct view *view, struct key key);

static inline bool link_admits(const struct link *link, struct key key, int64_t arrived, bool reaches)
{
    return link->kind != LINK_FOLLOW || (reaches && window_admits(&link->window, key, arrived));
}

/* The link admits nothing above the first or below the second. */
static inline struct key link_highest(const struct link *link)
{
    return link->extra != NULL ? key_min(link->feed->newest, link->extra->ceiling) : link->feed->newest;
}

static inline struct key link_lowest(const struct link *link)
{
    return link->feed->last_late < link->window.opened ? link->window.floor : KEY_BOTTOM;
}

static inline enum appetite link_appetite(const struct link *link)
{
    if (link->kind != LINK_FOLLOW)
        return TAKES_ALL;
    return link->window.closed == WINDOW_OPEN && link->see_last == 0 ? TAKES_REACHING : TAKES_NONE;
}
