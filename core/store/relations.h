/* Blocks and mutes between users. */
#pragma once

#include "store/change.h"

/* Stored, so the values are fixed. */
enum relation_kind { RELATION_BLOCK = 0, RELATION_MUTE = 1 };

struct relation {
    const char *user;
    enum relation_kind kind;
    const char *target;
    int64_t created_at;
};

void change_relate(struct change *change, const struct relation *relation, bool present);

/* Those of one kind that `user` made, newest first. */
void relations_list(struct db *db, const char *user, enum relation_kind kind, int64_t offset, int64_t limit,
                    void (*found)(void *context, const struct relation *relation), void *context);

/* Each user who is hidden from `user`: blocked, muted, or blocking. */
void relations_read_hidden(struct db *db, const char *user,
                           void (*found)(void *context, const char *other, enum relation_kind kind),
                           void *context);

/* Whether either blocks the other. */
bool relations_blocked(struct db *db, const char *user, const char *other);

/* For operations: deletes up to `limit` of those that the user made or is the target of. Returns how many. */
int64_t relations_erase(struct txn *txn, const char *user, int64_t limit);
