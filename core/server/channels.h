/* The named subscriptions of one Redis connection or Bayeux client. */
#pragma once

#include "api/live.h"

struct channel {
    struct live_sink sink;
    void *owner;
    char name[];
};

/* A zeroed one is empty. */
struct channels {
    GTree *by_name;
};

/* Subscribes and returns the channel, which is not yet one of any set; or NULL. */
struct channel *channel_open(struct live *live, const struct live_framing *framing, void *owner,
                             const char *name, const struct live_wish *wish, struct error *err);
void channel_free(void *channel);

size_t channels_count(const struct channels *channels);
bool channels_have(const struct channels *channels, const char *name);

/* Whether this many more would fit. */
bool channels_have_room(const struct channels *channels, size_t more, struct error *err);

/* Takes the channel. One of the same name stays, so that it misses nothing, and gets the new token. */
void channels_add(struct channels *channels, struct channel *channel);

/* NULL if there is none. */
struct channel *channels_first(const struct channels *channels);

void channels_remove(struct channels *channels, const char *name);
void channels_clear(struct channels *channels);
