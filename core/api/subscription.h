/* What api/live.c shares with the rounds of api/delivery.c. */
#pragma once

#include "api/live.h"
#include "feed/hub.h"

struct live {
    struct api *api;
    struct hub *hub;
    GQueue subscriptions;
    GHashTable *by_user; /* how many of them each user's tokens opened */
    GQueue ready;        /* those that may have something to hear, or must be checked again */
    size_t rounds;
    struct event *turn;
    struct event *tick;
    bool stopped;
};

struct subscription {
    struct live *live;
    struct live_sink *sink; /* NULL if it was unsubscribed during a round */
    struct watch *watch;
    struct token *token;
    char *named_reader;
    char *user;          /* whom it counts against, or NULL */
    GTree *departures;   /* if it resumed: what had left the feed by then, and must not be shown again */
    uint32_t generation; /* of the policy that last admitted it */
    bool in_round;
    GList of_all;
    GList of_watch;
    GList ready; /* has no data unless it is queued */
};

/* Whether the subscriber may still read the feed. Sets `reader`, in `arena`. */
bool subscription_admit(struct subscription *subscription, struct arena *arena, const char **reader,
                        struct error *err);

/* The first that is ready, now in the caller's round; or NULL. */
struct subscription *subscription_take(struct live *live);

/* Out of the round, which may free it. A `reason` ends it. */
void subscription_return(struct subscription *subscription, const struct error *reason);

/* Sends to some of the subscribers that are ready, at once or later, then calls `done`. */
void delivery_start(struct live *live, void (*done)(struct live *live));
