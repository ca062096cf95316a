/* One Bayeux client: its subscriptions, the messages that wait for it, and its held /meta/connect. */
#pragma once

#include "server/bayeux.h"
#include "server/channels.h"

#define CLIENT_ID_BYTES 20

struct bayeux {
    struct api *api;
    struct table sessions; /* by id */
    GQueue unproven;       /* those that have never subscribed, oldest first */
    size_t unread;         /* bytes in all the outboxes */
};

struct session {
    struct bayeux *bayeux;
    struct channels channels;
    struct carrier *socket;
    struct carrier *poll;
    GString *outbox;       /* a JSON array without its closing bracket */
    size_t unread;         /* what it has added to the total */
    json_t *connect_reply; /* held back until there is a message or the time is up */
    struct event *timer;   /* ends the hold, or else the session */
    GList unproven;        /* has no data once it has subscribed */
    char id[2 * CLIENT_ID_BYTES + 1];
};

/* Anyone may shake hands, so at the limit a session that has never subscribed makes way. */
struct session *session_new(struct bayeux *bayeux, struct error *err);
struct session *session_find(const struct bayeux *bayeux, const char *id);

/* Answers what is held, so that the client connects again and learns of it. */
void session_end(struct session *session);

/* A socket carries one session, and a session has one socket. */
void session_attach(struct session *session, struct carrier *socket);

/* Takes `reply`, to send within this many milliseconds. `poll` is NULL if the connect came by the socket. */
void session_hold(struct session *session, json_t *reply, struct carrier *poll, int64_t milliseconds);

/* Answers an earlier connect, and moves the waiting messages to the end of `batch`. */
void session_collect(struct session *session, GString *batch);

bool session_subscribe(struct session *session, const char *channel, const struct live_wish *wish,
                       struct error *err);

/* Makes a reply unsuccessful, with an error in the form CODE::text. */
void bayeux_refuse(json_t *reply, int code, const char *text);
void bayeux_refuse_for(json_t *reply, const struct error *err);
