/* Sorts the items of a scan into groups, which are called clusters here to tell them from groups of feeds.
 *
 *   clusters[]   like_2020-01-01 --first--> member --next--> member      newest first, both ways
 *                post_2020-01-01 --first--> member
 *
 * Nothing is stored: each read works its clusters out again, from what its own reader may see. */
#pragma once

#include "feed/grouping.h"
#include "feed/scan.h"
#include "store/marks.h"

struct member {
    struct activity *activity;
    const char *origin;
    int64_t arrived;
    struct cluster *cluster;
    struct member *next;
};

struct cluster {
    struct key id;
    const char *key;
    struct member *first; /* NULL if a filter left out all of its items */
    struct member *last;
    int64_t size;
    int64_t arrived; /* the latest change that brought a member */
    bool to_mark[MARK_KINDS];
};

struct tally {
    const struct scan *scan;
    int64_t began_at; /* the scan sees all that arrived up to this change */
    struct cluster *clusters;
    size_t cluster_count;
    struct member *members;
    size_t member_count;

    struct table by_tag;
    struct arena texts;
    GString *key;
    struct format_memo memo;
};

/* Call it just before the scan starts, once the scan has its limit. */
void tally_begin(struct tally *tally, const struct scan *scan);

/* An item that is not `listed` takes up a place in the window, and joins no cluster. Fails as group_key does,
 * with the scan's error. */
bool tally_add(struct tally *tally, const struct item *item, bool listed);

struct cluster *tally_find(const struct tally *tally, int64_t tag);

int64_t cluster_count_actors(const struct cluster *cluster);

/* Also accepts a zeroed tally. */
void tally_clear(struct tally *tally);
