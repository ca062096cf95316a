/* An HTTP connection taken over from evhttp, for a reply with no end or for another protocol.
 *
 * evhttp's own chunked replies let output pile up without bound, and its idle timer cuts a quiet stream. */
#pragma once

#include "io/http.h"

#include <event2/buffer.h>

struct stream;

struct stream_handlers {
    /* Must drain `input`. If NULL, input is ignored, and the peer may stay silent for ever. */
    void (*read)(void *context, struct evbuffer *input);

    /* Called exactly once, from a turn of the loop of its own. The stream is then gone. */
    void (*closed)(void *context);
};

/* Stands in for the reply to `request`: the caller writes the status line and headers. The stream is aborted
 * if more than `unsent_max` bytes are waiting when more is written. */
struct stream *stream_take_over(struct http_server *server, struct evhttp_request *request, size_t unsent_max,
                                const struct stream_handlers *handlers, void *context);

/* Does nothing once the stream is closing. */
void stream_write(struct stream *stream, const struct slice *parts, size_t count);
#define stream_write_all(stream, ...) \
    stream_write((stream), (struct slice[]){ __VA_ARGS__ }, G_N_ELEMENTS(((struct slice[]){ __VA_ARGS__ })))

/* Closes once what was written has gone, or after a second. */
void stream_close(struct stream *stream);
