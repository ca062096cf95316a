/* The `set` and `unset` of a partial update. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Edits `custom`, an activity's custom fields, in place. Leaves `change` as it was. */
bool patch_apply(json_t *custom, const json_t *change, struct error *err);
