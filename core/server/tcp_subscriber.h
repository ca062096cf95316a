/* Live updates as Redis publishes them: a channel is a feed. */
#pragma once

#include "server/tcp_client.h"

void tcp_subscribe(struct pipeline *pipeline, struct api *api, const struct slice *feeds, size_t count);

/* From all of them if `count` is 0. */
void tcp_unsubscribe(struct pipeline *pipeline, const struct slice *feeds, size_t count);
