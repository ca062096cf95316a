/* The server's end of a WebSocket. libwslay does the framing; the handshake is here. */
#pragma once

#include "io/http.h"

struct websocket;

struct websocket_handlers {
    size_t message_max; /* a longer one closes the socket */
    size_t unsent_max;  /* as for a stream */
    void (*message)(void *context, struct slice text);

    /* Called exactly once, from a turn of the loop of its own. The socket is then gone. */
    void (*closed)(void *context);
};

enum websocket_reason { WEBSOCKET_GOING_AWAY = 1001, WEBSOCKET_BAD_MESSAGE = 1007 };

bool websocket_is_requested(struct evhttp_request *request);

/* On failure the request is still the caller's to answer. */
struct websocket *websocket_accept(struct http_server *server, struct evhttp_request *request,
                                   const struct websocket_handlers *handlers, void *context,
                                   struct error *err);

void websocket_send(struct websocket *websocket, struct slice text);
void websocket_close(struct websocket *websocket, enum websocket_reason reason);
