/* The limits that scripts put on writes. The writer counts, so concurrent requests cannot overshoot. */
#pragma once

#include "store/change.h"

struct quota {
    const char *key;
    int64_t max;
    int64_t period; /* at most `max` writes in any such span; if 0, at most `max` activities in feeds */
    const char *message;
    struct key activity; /* or with a negative tag, a reaction: then a cap counts those that exist */
};

void change_use_quota(struct change *change, const struct quota *quota);

/* Gives back the places of an activity that has left its last feed. */
void caps_release(struct txn *txn, struct key activity);

/* For operations: uses a rate, or returns false and leaves the change unrefused. */
bool rate_admits(struct txn *txn, const char *key, int64_t max, int64_t period);
