/* Which group of an aggregated or notification feed an activity belongs to. */
#pragma once

#include "feed/engine.h"

/* Sets `key` to the group's key: the `group` hook's answer, or else the group's `format` filled in. Fails
 * only if a hook ran over its budget. */
bool group_key(struct engine *engine, const struct group *group, const struct record *record,
               const char *feed, GString *key, struct error *err);
