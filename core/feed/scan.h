/* Walks a feed as one reader sees it: newest first, each activity once, through the gate.
 *
 * It goes in rounds: merge a stretch of candidates, fetch their activities, judge each. When all is in
 * memory it finishes before scan_start returns; otherwise it waits, and the loop does not. */
#pragma once

#include "feed/candidates.h"
#include "feed/fetch.h"
#include "feed/gate.h"

/* Hidden candidates that one scan looks past, before it stops and says where to go on. */
#define SCAN_HIDDEN_MAX 5000

struct item {
    struct activity *activity;
    const char *origin; /* NULL if it is the feed's own */
    int64_t arrived;    /* the change that first brought it by one of its routes; see scan_aim_at_window */
};

struct scan {
    struct engine *engine;
    const struct config *config; /* the caller keeps this and the next three alive */
    const struct group *group;
    const char *feed;
    const struct gate *gate; /* open */
    struct key from;         /* the span, inclusive at both ends */
    struct key to;
    int64_t offset; /* counts down */
    int64_t limit;
    bool (*wants)(struct scan *scan, const struct activity *activity); /* or NULL for all */
    bool (*take)(struct scan *scan, const struct item *item); /* false: this was the last that fits */
    void (*done)(struct scan *scan, bool ok);
    struct error *err;

    /* The outcome. If there is `more`, it lies below `last`, after another `offset`. */
    int64_t taken;
    int64_t examined;
    int64_t hidden;
    bool more;
    struct key last;

    struct candidates candidates;
    struct fetch fetch;
    size_t first_route; /* of the first candidate fetched */
    int64_t depth;      /* candidates passed, if the merge began at the top */
    int64_t oldest;     /* the time that max_age allows */
    bool gate_is_idle;  /* during one round */
    bool only_counts;   /* set by the caller: the group's limits end it, and refuse nothing */
    bool reads_window;
    bool is_later_page;
    bool finished;
    bool failed;
};

/* Sets the span and the limit to the group's `window`, which is then kept in memory if the inbox has room. An
 * item that a follow brought along then counts as having arrived with that follow. */
void scan_aim_at_window(struct scan *scan);

/* `done` may run before this returns, and may free the scan. */
void scan_start(struct scan *scan);
