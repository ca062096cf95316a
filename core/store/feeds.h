/* The row that each feed gets when it is first written to or followed. */
#pragma once

#include "store/change.h"

struct feed_row {
    int64_t id; /* 0 if the feed has no row */
    const char *name;
    int64_t followers;
    int64_t following;
    struct key newest; /* the highest key that it ever held */
    int64_t last_late; /* the last change to add an entry at or below `newest` */

    /* Set by operations, so that the row is written back. */
    bool entries_changed;
    bool counts_changed;
    bool sources_changed;
};

/* For a SELECT whose first columns feed_row_read takes. */
#define FEED_COLUMNS "feeds.id, name, followers, following, newest_time, newest_tag, last_late"
#define FEED_COLUMN_COUNT 7

struct feed_row feed_row_read(const struct query *query);

/* The result borrows `name`. */
struct feed_row feed_row_find(struct db *db, const char *name);

/* The row for operations to read and modify. Without `create`, NULL if there is none. */
struct feed_row *txn_feed(struct txn *txn, const char *name, bool create);

/* The feed must have no entries, and no follows either way. */
void feed_delete(struct txn *txn, struct feed_row *feed);

/* Writes the modified rows back. */
void txn_save_feeds(struct txn *txn);
