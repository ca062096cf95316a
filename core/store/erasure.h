/* Erasing users and activities for good.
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

/* `feeds` are the user's own, which go too. */
void change_erase_user(struct change *change, const char *user, struct names feeds);

/* Does one slice. When the change is done, the result says whether the list is empty. */
const bool *change_continue_erasures(struct change *change);
