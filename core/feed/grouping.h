/* Which group of an aggregated or notification feed an activity belongs to. */
#pragma once

#include "feed/engine.h"
#include "script/format.h"

/* A longer key is cut short, and ends with a hash of the whole. */
#define GROUP_KEY_MAX 255

/* Sets `key` to the group's key: the `group` hook's answer, or else the group's `format` filled in. Fails
 * only if a hook ran over its budget. */
bool group_key(struct engine *engine, const struct group *group, const struct record *record,
               const char *feed, GString *key, struct error *err);

/* The same, and quicker for a run of activities of one feed that share `memo`. */
bool group_key_in_run(struct engine *engine, const struct group *group, const struct record *record,
                      const char *feed, struct format_memo *memo, GString *key, struct error *err);

/* The UUID that a group's id begins with: a keyed hash, so its time means nothing and its tag is unique. */
struct key group_id(const struct engine *engine, const GString *key);
