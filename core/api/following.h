/* The checks and the hook that every new follow passes, whoever asks for it. */
#pragma once

#include "api/request.h"
#include "store/follows.h"

#define COPY_LIMIT_DEFAULT 100

/* Takes the source, target, history and data, and fills in the rest. */
bool following_decide(struct request *request, struct follow *follow, bool imported);
