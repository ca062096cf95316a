/* Each user's notification preferences and private addresses, as checked JSON documents. */
#pragma once

#include "store/change.h"

#include <jansson.h>

/* New references. NULL if the user has none. */
json_t *preferences_read(struct db *db, const char *user);
json_t *addresses_read(struct db *db, const char *user);

/* Each takes NULL for a user with no preferences. */
bool preferences_allow(const json_t *preferences, const char *reason, const char *method);
GTimeZone *preferences_zone(const json_t *preferences);

/* When the quiet hours end, or 0 if `now` is outside them. */
int64_t preferences_quiet_until(const json_t *preferences, int64_t now);

/* Both also cancel or retime what is waiting. */
void change_set_preferences(struct change *change, const char *user, struct slice document);
void change_unsubscribe(struct change *change, const char *user, const char *reason, const char *method);

void change_set_addresses(struct change *change, const char *user, struct slice document);

/* `tokens` is a JSON array. */
void change_retire_push_tokens(struct change *change, const char *user, struct slice tokens);

/* For operations. */
void recipient_erase(struct txn *txn, const char *user);
