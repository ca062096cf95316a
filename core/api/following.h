/* The checks and the hook that every new follow passes, whoever asks for it. */
#pragma once

#include "api/request.h"
#include "store/follows.h"

#define COPY_LIMIT_DEFAULT 100

/* Takes the source, target, history and data, fills in the rest, and adds the follow to the change. NULL if
 * it is refused. */
const enum follow_outcome *following_add(struct request *request, struct change *change,
                                         struct follow *follow, bool imported);
