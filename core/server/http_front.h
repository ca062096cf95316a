/* HTTP requests to commands, and back. */
#pragma once

#include "api/api.h"
#include "server/faye.h"

struct http_front {
    struct api *api;
    struct http_server *server;
    struct faye *faye;
    bool draining; /* new requests are refused */
};

/* Takes the listener. */
void http_front_start(struct http_front *front, struct api *api, struct evconnlistener *listener);
