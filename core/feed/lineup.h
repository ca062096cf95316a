/* The order in which a chain of pages gives a feed's clusters, each once, however the feed changes meanwhile.
 *
 * A cluster rises when it gains a member and sinks when it loses its newest. So a chain keeps to the order
 * that its first page saw, by ignoring later arrivals, and names the clusters that it has given and that
 * could still sink below where it stands. */
#pragma once

#include "feed/tally.h"

/* Bounds the length of a link. Past it, a cluster that loses its newest members may come twice. */
#define BOOKMARK_GIVEN_MAX 128

struct bookmark {
    int64_t as_of;   /* members that arrived after this change place no cluster */
    struct key from; /* the span of places still to give, inclusive at both ends */
    struct key to;
    int64_t given[BOOKMARK_GIVEN_MAX]; /* tags */
    size_t given_count;
};

struct place {
    struct cluster *cluster;
    struct key key; /* of its newest member that counts */
};

struct lineup {
    struct place *places; /* newest first */
    size_t count;
    size_t first; /* those before it lie above the span, or were given */
    size_t end;
};

/* Puts the places in `arena`. */
struct lineup lineup_from(const struct tally *tally, const struct bookmark *bookmark, struct arena *arena);

/* Moves the bookmark on, so that it continues at places[next]. */
void bookmark_advance(struct bookmark *bookmark, const struct lineup *lineup, size_t next, int64_t began_at);

/* In Base64. The caller frees it. */
char *bookmark_encode(const struct bookmark *bookmark);
bool bookmark_decode(const char *text, struct bookmark *bookmark);
