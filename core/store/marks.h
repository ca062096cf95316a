/* What the owner of a notification feed has seen and read.
 *
 * A mark is the number of the latest change that the marking read knew of. It covers the members of its
 * group that had arrived by then, so a later one needs no write to make the group unread again. */
#pragma once

#include "store/change.h"

/* In place of a group's tag, which is never negative. */
#define EVERY_GROUP (-1)

enum mark_kind { MARK_SEEN, MARK_READ, MARK_KINDS };

struct mark {
    int64_t group;
    int64_t through[MARK_KINDS]; /* 0 if it was never marked so */
};

struct marking {
    const char *feed;
    const struct mark *raised; /* a mark only ever rises */
    size_t raised_count;
    const struct mark *dropped; /* each goes unless it has risen since */
    size_t dropped_count;
};

/* Also drops the marks that the one on every group has overtaken. */
void change_mark(struct change *change, const struct marking *marking);

/* An array of marks in the order of their groups, or NULL if there are none. */
GArray *marks_read(struct db *db, const char *feed);

/* For operations. */
void marks_erase(struct txn *txn, const char *feed);
