/* Receipts of the writes that carried an idempotency key. Each is kept for a day. */
#pragma once

#include "store/change.h"

struct receipt {
    const char *name;        /* a digest of the key and of whose it is */
    const char *fingerprint; /* a digest of the request */
    struct slice reply;      /* empty until it is known */
};

/* A copy in `arena`; NULL if there is none, or it has expired. */
const struct receipt *receipt_find(struct db *db, const char *name, int64_t now, struct arena *arena);

/* Comes before the change's other operations. If the name is taken it refuses the change, and the result says
 * so. */
const bool *change_issue_receipt(struct change *change, const struct receipt *receipt);

void change_complete_receipt(struct change *change, const struct receipt *receipt);
