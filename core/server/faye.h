/* The transports of Bayeux at /faye: WebSocket, long polling by POST, and JSONP. */
#pragma once

#include "api/api.h"
#include "io/http.h"

struct faye;

struct faye *faye_new(struct api *api, struct http_server *server);

/* Answers every poll and closes every socket. It may be given no more requests. */
void faye_stop(struct faye *faye);

/* Once its sockets have closed. */
void faye_free(struct faye *faye);

bool faye_has_path(const char *path);

/* Answers the request, at once or later. */
void faye_handle(struct faye *faye, struct evhttp_request *http);
