/* What rows look like: to the API, as a message for a method, and as an entry of the bell. */
#pragma once

#include "feed/activity.h"
#include "script/reasons.h"
#include "store/notifications.h"

#define SIGNATURE_SIZE 33

extern const char *const notification_statuses[];

/* A row about to be sent. */
struct outgoing {
    const struct notification *row;
    struct activity *subject; /* rendered; NULL if it has none */
};

void notification_write(GString *out, const struct notification *row);
json_t *notification_describe(const struct notification *row);

/* For rows of one user, reason and method, as courier.h has it. `id` is the row that the message is named
 * after. */
json_t *message_compose(const struct engine *engine, const struct reason_method *channel,
                        const struct outgoing *rows, size_t count, int64_t id, json_t *addresses);

/* The bell's activity, in `arena`. */
struct record *message_bell_entry(struct engine *engine, const struct reason_method *channel,
                                  const struct outgoing *outgoing, struct arena *arena,
                                  const char **foreign_id);

/* What proves that an unsubscribe link came from this store. */
void unsubscribe_signature(const struct engine *engine, const char *user, const char *reason,
                           const char *method, char signature[SIGNATURE_SIZE]);
