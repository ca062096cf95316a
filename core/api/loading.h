/* Loads the configuration and scripts as they now are on disk, on a thread, so that the loop goes on. */
#pragma once

#include "api/request.h"

/* `done` runs on the loop, and takes the policy; if that is NULL, the request's error says why. `tried`, if
 * not NULL, gets the paths that the load asked for, and is not to be touched until then. */
void loading_start(struct request *request, GPtrArray *tried,
                   void (*done)(void *context, struct policy *policy), void *context);
