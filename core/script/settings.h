/* Turns what freshet.lua returned into a config. */
#pragma once

#include "base/error.h"
#include "script/config.h"

#include <jansson.h>

#define SCRIPT_MEMORY_DEFAULT ((size_t)64 << 20)

/* Fills in the defaults of `settings`, whose `scripts` and `plugins` are left for the caller to load. Paths
 * are relative to `folder`. */
const struct config *settings_read(json_t *settings, const char *folder, struct error *err);

/* The names of the groups, ending with NULL. */
const char *const *config_group_names(const struct config *config);
