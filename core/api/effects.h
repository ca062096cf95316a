/* Carries out what on_activity and on_reaction decide. */
#pragma once

#include "api/request.h"

/* Releases `set`. Returns whether it had any members. */
bool effects_apply_set(struct effects *effects, json_t *object);

/* For the activity or reaction at `key`. A limit that several decisions name is used once, at its lowest. */
void effects_add_limits(struct change *change, struct key key, const struct effects *effects, size_t count);

/* One that on_follow refuses is skipped. */
bool effects_add_follows(struct request *request, struct change *change, const struct effects *effects);
