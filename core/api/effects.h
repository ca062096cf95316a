/* Carries out what on_activity and on_reaction decide. */
#pragma once

#include "api/request.h"
#include "store/follows.h"

/* Releases `set`. Returns whether it had any members. */
bool effects_apply_set(struct effects *effects, json_t *object);

/* For the activity or reaction at `key`. A limit that several decisions name is used once, at its lowest. */
void effects_add_limits(struct change *change, struct key key, const struct effects *effects, size_t count);

/* One that on_follow refuses is skipped. */
bool effects_add_follows(struct request *request, struct change *change, const struct effects *effects);

/* The write that notices come from. */
struct occasion {
    const char *sender; /* unless a notice names one */
    struct key activity;
    struct key cause;
    const enum follow_outcome *follow; /* or NULL */
};

void effects_add_notices(struct request *request, struct change *change, struct notices notices,
                         const struct occasion *occasion);

/* `cancel`, and then `notify`. */
void effects_add_notifications(struct request *request, struct change *change, const struct effects *effects,
                               size_t count, const struct occasion *occasion);
