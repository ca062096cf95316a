/* Which feeds hold an activity, and by which routes. */
#pragma once

#include "store/feeds.h"

/* Stored, so the values are fixed. */
enum route_kind {
    ROUTE_ADDED = 0,
    ROUTE_QUIET = 1, /* add_to_many, which does not reach followers */
    ROUTE_TO = 2,
    ROUTE_SCRIPT = 3,
};

struct names {
    const char **items;
    size_t count;
};

struct names names_copy(struct arena *arena, struct names names);

struct entry_row {
    struct key key;
    int64_t arrived;
    bool reaches;
};

/* Up to `limit` entries at or below `from`, newest first. Returns how many. */
size_t entries_read(struct db *db, int64_t feed, struct key from, size_t limit, struct entry_row *rows);

/* The same, of those that were backdated and arrived with the change `since` or after it. */
size_t entries_read_late(struct db *db, int64_t feed, int64_t since, struct key from, size_t limit,
                         struct entry_row *rows);

/* The key of the nth newest entry that reaches followers, from 1; KEY_BOTTOM if there are fewer. */
struct key entries_nth_newest(struct db *db, int64_t feed, int64_t n);

/* An ascending array of struct key; NULL if there are none. */
GArray *tombstones_read(struct db *db, int64_t feed);

/* A feed that an activity was added to. */
struct home {
    const char *name;
    bool quiet;
};

/* In order of name. The array and the names are put in `arena`. */
struct home *homes_read(struct db *db, struct key key, struct arena *arena, size_t *count);

/* The feeds that the add to `home` named in `to`. The array and the names are put in `arena`. */
struct names targets_read(struct db *db, struct key key, const char *home, struct arena *arena);

/* The feeds that scripts sent the activity to, likewise. */
struct names script_targets_read(struct db *db, struct key key, struct arena *arena);

/* For each key, the feeds that hold the activity and those of the JSON array `followers` that follow one of
 * them. One query, however many keys. */
struct names *holders_read(struct db *db, const struct key *keys, size_t count, const char *followers,
                           struct arena *arena);

/* Each entry of the activity. */
void entries_of_activity_read(struct db *db, struct key key,
                              void (*found)(void *context, const char *feed, struct standing state),
                              void *context);

/* Whether the activity is in any feed. */
bool routes_exist(struct db *db, struct key key);

/* ---- For operations */

void routes_add(struct txn *txn, struct key key, const char *home, enum route_kind kind, struct names feeds);

/* Drops the routes of this home and kind that lead anywhere but to `kept`. */
void routes_prune(struct txn *txn, struct key key, const char *home, enum route_kind kind, struct names kept);

bool routes_start_at(struct txn *txn, struct key key, const char *home);

/* Takes the activity out of `feed` and out of the feeds that the add to `feed` reached. If it still comes
 * through a follow, or through the feed `own`, leaves a tombstone. Returns false if that was its last feed.
 */
bool routes_remove(struct txn *txn, struct key key, const char *feed, const char *own);

/* The same for each activity with this foreign id. */
void routes_remove_named(struct txn *txn, const char *foreign_id, const char *feed, const char *own);

/* Takes the activity out of every feed. */
void routes_clear(struct txn *txn, struct key key);
