/* Writes that carry an idempotency key: a repeat changes nothing, and gets the first one's reply.
 *
 * The receipt commits with the write. So does the reply if it is known by then, and otherwise it follows in a
 * change of its own. Replies are sealed with the caller's key, which is not stored, so that they leave
 * nothing readable behind an erasure. */
#pragma once

#include "api/request.h"

/* Replies if there is a receipt, and otherwise calls `run`. */
void idempotency_check(struct request *request, void (*run)(struct request *request));

/* In place of store_write, for a request that has been checked. */
void idempotency_write(struct request *request, struct change *change,
                       void (*done)(struct change *change, void *context), void *context);

/* Returns true if the reply must be stored first; it then calls request_reply again. */
bool idempotency_holds_reply(struct request *request);
