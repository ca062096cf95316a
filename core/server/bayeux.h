/* Bayeux 1.0, as Faye's clients speak it: sessions and their meta messages, over any transport.
 *
 * A transport hands in each batch of messages with the carrier that it came by. Everything for a session goes
 * to its carrier if it has one, and otherwise waits in the session for the next. */
#pragma once

#include "api/api.h"

#define BAYEUX_BATCH_BYTES_MAX ((size_t)64 * 1024)

struct bayeux;

/* A long poll, which carries one batch and is then gone, or a socket, which carries many. */
struct carrier {
    void (*carry)(struct carrier *carrier, struct slice batch);

    /* NULL for a socket. A poll whose client has left is answered with nothing that matters. */
    bool (*is_abandoned)(struct carrier *carrier);

    struct session *session; /* that it is attached to */
};

struct bayeux *bayeux_new(struct api *api);

/* Ends every session, which answers every poll. */
void bayeux_free(struct bayeux *bayeux);

/* False if the text is not a batch of messages, in which case the carrier is not used. */
bool bayeux_receive(struct bayeux *bayeux, struct carrier *carrier, struct slice text, struct error *err);

/* For a socket that has closed. Messages may have gone with it, so its session ends. */
void bayeux_lose(struct carrier *socket);
