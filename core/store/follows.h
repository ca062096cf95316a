/* Follows, which copy nothing: each is a window on its target's entries. */
#pragma once

#include "store/feeds.h"

#define WINDOW_OPEN INT64_MAX
#define WHOLE_HISTORY (-1)
#define NO_CAP (-1)

/* Admits the entries that arrived before it opened and lie at or above its floor, and those that arrived
 * while it was open. Nothing that it admits lies above its ceiling. */
struct window {
    struct key floor;
    int64_t opened;
    int64_t closed;
};

static inline bool window_admits(const struct window *window, struct key key, int64_t arrived)
{
    return arrived < window->opened ? !key_less(key, window->floor) : arrived < window->closed;
}

struct window_row {
    struct feed_row target;
    struct window window;
    struct key ceiling; /* KEY_TOP while open */
    struct slice data;
};

void windows_read(struct db *db, int64_t source, void (*found)(void *context, const struct window_row *row),
                  void *context);

struct follow {
    const char *source;
    const char *target;
    int64_t time;
    int64_t history; /* how many of the target's entries it brings along, or WHOLE_HISTORY */
    int64_t cap;     /* how many feeds the source may follow, or NO_CAP */
    struct slice data;
    bool pending;  /* a request, until it is approved */
    bool optional; /* being over the cap skips it, and does not refuse the change */
};

enum follow_outcome {
    FOLLOW_MADE,
    FOLLOW_EXISTED,
    FOLLOW_REQUESTED,
    FOLLOW_REQUESTED_AGAIN,
    FOLLOW_OVER_CAP
};

/* The outcome can be read when the change is done. */
const enum follow_outcome *change_follow(struct change *change, const struct follow *follow);

/* Refused with ERROR_NOT_FOUND if there is neither a request nor a follow. */
void change_approve(struct change *change, const char *source, const char *target);

/* Also withdraws a request. */
void change_unfollow(struct change *change, const char *source, const char *target, bool keep_history);

/* For operations: ends up to `limit` follows, windows and requests from or to the feed. Returns how many. */
int64_t follows_erase(struct txn *txn, const struct feed_row *feed, int64_t limit);
