/* Reloads a server on SIGHUP, and on save while `watch` is set. The outcome goes to the log. */
#pragma once

#include "api/api.h"

struct triggers;

/* Nothing fires until the loop runs, by when the api must be open. */
struct triggers *triggers_start(struct api *api, struct event_base *base, bool always_watch);

/* The api must be idle. */
void triggers_free(struct triggers *triggers);
