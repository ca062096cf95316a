/* Who follows whom, as lists and counts. */
#pragma once

#include "store/db.h"

struct follow_listing {
    const char *feed;
    bool followers; /* those who follow it, rather than those that it follows */
    bool pending;
    const char *only; /* a JSON array of names for the other end, or NULL */
    int64_t offset;
    int64_t limit;
};

struct follow_row {
    const char *source;
    const char *target;
    int64_t created_at;
    struct slice data;
};

/* Newest first. */
void follows_list(struct db *db, const struct follow_listing *listing,
                  void (*found)(void *context, const struct follow_row *row), void *context);

/* `groups`, a JSON array or NULL, restricts the other end. */
int64_t follows_count(struct db *db, const char *feed, bool followers, const char *groups);

/* The follows most lately made, in no particular feed. Scans the table. */
void follows_list_newest(struct db *db, int64_t limit,
                         void (*found)(void *context, const struct follow_row *row), void *context);

/* Whether the follow exists, or with `pending` the request. `found` may be NULL. */
bool follow_find(struct db *db, const char *source, const char *target, bool pending,
                 void (*found)(void *context, const struct follow_row *row), void *context);

/* Those of the feeds in the JSON array `names` that have followers, in the same order. */
void feeds_with_followers(struct db *db, const char *names, void (*found)(void *context, const char *name),
                          void *context);
