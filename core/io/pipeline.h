/* Connections whose requests are pipelined: many may be under way, and replies leave in the order of the
 * requests.
 *
 * It reads and writes the socket itself. A bufferevent would copy each reply and wait a turn of the loop to
 * send it, and for a warm page that is more than the page costs. */
#pragma once

#include "base/text.h"

#include <event2/listener.h>

struct pipeline_server;
struct pipeline;
struct reply_slot;

struct pipeline_protocol {
    size_t state_size; /* zeroed for each connection */

    /* Starts the first request in `input` and returns its length, or returns 0 to wait: for more input, or if
     * replies are owed, for one of those. */
    size_t (*consume)(struct pipeline *pipeline, struct slice input, void *context);

    /* The connection is gone, and no reply is owed. */
    void (*closed)(struct pipeline *pipeline, void *context);
};

/* Takes the listener. */
struct pipeline_server *pipeline_server_new(struct evconnlistener *listener,
                                            const struct pipeline_protocol *protocol, void *context);

/* Each connection takes no more requests, and closes once it has sent what it owes. */
void pipeline_server_drain(struct pipeline_server *server);
bool pipeline_server_is_empty(const struct pipeline_server *server);

/* No reply may be owed. */
void pipeline_server_free(struct pipeline_server *server);

void *pipeline_state(struct pipeline *pipeline);

/* Reserves the next place in the order. It must be filled exactly once, even if the client leaves. */
struct reply_slot *pipeline_reserve(struct pipeline *pipeline);

/* Sends `head`, a few bytes, and then `body`, which it takes. */
void reply_slot_fill(struct reply_slot *slot, struct slice head, GString *body);

/* Reserved and not yet filled. */
size_t pipeline_owed(const struct pipeline *pipeline);

/* Bytes that the client has not taken yet. */
size_t pipeline_unsent(const struct pipeline *pipeline);

/* Sends nothing more, and closes as soon as no reply is owed. */
void pipeline_abort(struct pipeline *pipeline);

/* Takes no more requests, and closes after the replies. */
void pipeline_finish(struct pipeline *pipeline);
