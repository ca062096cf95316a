/* Live updates: subscriptions to feeds, whichever way their messages travel.
 *
 * A transport subscribes a sink, and is then called with one JSON message for each change that the reader may
 * hear of, in order. It is only ever called from a later turn of the loop, and may unsubscribe any sink then.
 */
#pragma once

#include "api/request.h"

/* A consumer that has left this much unread when a message comes is dropped. */
#define LIVE_UNREAD_MAX ((size_t)4 * 1024 * 1024)

/* For one connection or Bayeux client. */
#define LIVE_CHANNELS_MAX 1000

#define LIVE_FROM_NOW (-1)

struct live_sink;

struct live_framing {
    void (*send)(struct live_sink *sink, struct slice message);

    /* Messages were lost, and the stream goes on from now. If NULL, the stream cannot be resumed, and a loss
     * ends it with ERROR_UNAVAILABLE. */
    void (*reset)(struct live_sink *sink);

    /* The sink has been unsubscribed. */
    void (*end)(struct live_sink *sink, const struct error *reason);
};

struct live_sink {
    const struct live_framing *framing;
    struct subscription *subscription; /* NULL unless it is subscribed */
    int64_t position;                  /* the change up to which it has heard everything */
};

struct live_wish {
    struct token *token;
    const char *feed;
    const char *named_reader; /* or NULL */
    int64_t after;            /* the change to resume after, or LIVE_FROM_NOW */
};

struct live *live_new(struct api *api);

/* Ends every subscription and refuses new ones. */
void live_stop(struct live *live);

/* After live_stop, once the api is idle. */
void live_free(struct live *live);

/* Takes effect at once: no change that is acknowledged later is missed. */
bool live_subscribe(struct live *live, struct live_sink *sink, const struct live_wish *wish,
                    struct error *err);

/* Gives a subscription the token of a newer one to the same feed. */
void live_renew(struct live_sink *sink, const struct live_sink *newer);

/* Does nothing if it is not subscribed. */
void live_unsubscribe(struct live_sink *sink);

/* The first is feed.events, in whose name every subscription is checked. */
extern const struct command events_commands[];
enum { EVENTS_FEED, EVENTS_LAST_ID, EVENTS_TOKEN, EVENTS_READER };
