/* Reading and writing activities. The change_* functions copy what they are given. */
#pragma once

#include "store/entries.h"

/* Calls `found` with the index of each key that names an activity. One query, however many keys. */
void records_read(struct db *db, const struct key *keys, size_t count,
                  void (*found)(void *context, size_t index, const struct record *record), void *context);

/* The keys of the newest `limit` activities that have this foreign id, newest first. Returns how many. */
size_t keys_read_by_foreign_id(struct db *db, const char *foreign_id, size_t limit, struct key *keys);

/* The newest `limit` activities, newest first. */
void records_read_newest(struct db *db, size_t limit,
                         void (*found)(void *context, size_t index, const struct record *record),
                         void *context);

/* The `version` that expects no stored activity. */
#define VERSION_ABSENT (-1)

/* Adds or overwrites the activity. With a `version` it is an edit, refused with ERROR_CONFLICT unless that
 * is still the stored one. With `own_only`, it may not overwrite another author's. */
void change_put_activity(struct change *change, const struct record *record, const char *foreign_id,
                         bool own_only);

/* Puts the activity in `home`, by ROUTE_ADDED or ROUTE_QUIET. */
void change_place(struct change *change, struct key key, const char *home, enum route_kind kind);

/* Replaces the ROUTE_TO or ROUTE_SCRIPT routes that start at `home`, if the activity is still there. */
void change_route(struct change *change, struct key key, const char *home, enum route_kind kind,
                  struct names feeds);

/* See routes_remove. With a `foreign_id`, removes each activity that has it and ignores `key`. */
void change_remove(struct change *change, struct key key, const char *foreign_id, const char *feed,
                   const char *own);

/* For operations: takes the activity out of every feed, and deletes it. */
void activity_erase(struct txn *txn, struct key key);

/* Stores those members of the JSON object `values` that the activity has no computed value for yet. */
void change_keep_computed(struct change *change, struct key key, struct slice values);

/* For operations. False if the key is taken. The record must live as long as the change. */
bool activity_create(struct txn *txn, struct record *record, const char *foreign_id);
