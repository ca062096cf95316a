/* The Redis protocol to commands, and back. */
#pragma once

#include "api/api.h"
#include "io/pipeline.h"

/* Takes the listener. */
struct pipeline_server *tcp_front_start(struct api *api, struct evconnlistener *listener);
