/* Erasing users, activities and reactions for good.
 *
 * An erasure is first put on a list in the store, and then worked off in slices, one to a change. So it holds
 * up no other write for long, and goes on after a crash. */
#pragma once

#include "store/entries.h"

/* The ids of an author's activities, in no order. */
void activities_by_author(struct db *db, const char *author, void (*found)(void *context, struct key key),
                          void *context);

bool erasures_pending(struct db *db);

/* The activity leaves the store and every feed at once, and its reactions in slices. With an `owner`, refused
 * if it has another author. */
void change_erase_activity(struct change *change, struct key key, const char *owner);

/* Refused if there is none, or if there is an `owner` and the reaction is another user's. One with more than
 * a slice of children is soft-deleted and listed. When the change is done, the result says whether it was. */
const bool *change_delete_reaction(struct change *change, const char *id, bool soft, const char *owner);

/* Soft-deletes the reaction, if there is one, and unless `soft` lists it. */
void change_erase_reaction(struct change *change, const char *id, bool soft);

/* `feeds` are the user's own, which go too. */
void change_erase_user(struct change *change, const char *user, struct names feeds);

/* Does one slice. When the change is done, the result says whether the list is empty. */
const bool *change_continue_erasures(struct change *change);
