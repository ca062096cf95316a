/* What one committed change did to where activities are, kept after the change itself is gone.
 *
 * Whether an activity entered or left a feed also depends on the entries that the change left alone. Those
 * are read from the store afterwards, and the changes that came since are undone on them. */
#pragma once

#include "feed/activity.h"

/* A feed that has or had an entry of the activity. */
struct holder {
    struct standing before;
    struct standing after;
    uint64_t hash;
    bool touched; /* by this change */
    bool buried;  /* this change gave the feed a tombstone */
    bool too_old; /* for the followers_see_last of its group */
    char feed[];
};

struct move {
    struct key key;
    struct table holders;
    struct digest *digest;
    struct move *later;      /* the activity's next move, while both are in the table of latest moves */
    GPtrArray *stored;       /* holders, between digest_read and digest_complete */
    struct activity *erased; /* as it was, if this change deleted it from the store */
    bool complete;
};

struct digest {
    int64_t number;
    int64_t time;
    GPtrArray *moves;
    GPtrArray *marked; /* the feeds whose marks changed */
    size_t bytes;      /* roughly */
    uint32_t references;
    bool complete; /* every move has all of its holders */
};

/* `latest` has the last move of each activity in the digests that may yet be completed. */
struct digest *digest_new(const struct change *change, const struct config *config, struct table *latest);

/* Takes its moves out of `latest`. Call it on the oldest digest first. */
void digest_retire(struct digest *digest, struct table *latest);

struct digest *digest_ref(struct digest *digest);
void digest_unref(struct digest *digest);

/* On a reader thread. */
void digest_read(struct digest *digest, const struct config *config, struct db *db);

/* After digest_read, once every change in its snapshot has a digest. */
void digest_complete(struct digest *digest);

#define for_each_holder(holder, move)                                 \
    for (size_t slot_ = 0; slot_ < (move)->holders.capacity; slot_++) \
        for (struct holder * (holder) = (move)->holders.slots[slot_].item; (holder) != NULL; (holder) = NULL)
