#include "server/channels.h"

struct channel *channel_open(struct live *live, const struct live_framing *framing, void *owner,
                             const char *name, const struct live_wish *wish, struct error *err)
{
    size_t size = strlen(name) + 1;
    struct channel *channel = g_malloc(sizeof *channel + size);

    *channel = (struct channel){ .sink.framing = framing, .owner = owner };
    memcpy(channel->name, name, size);
    if (!live_subscribe(live, &channel->sink, wish, err))
        g_free(g_steal_pointer(&channel));
    return channel;
}

void channel_free(void *channel)
{
    if (channel != NULL)
        live_unsubscribe(&((struct channel *)channel)->sink);
    g_free(channel);
}

size_t channels_count(const struct channels *channels)
{
    return channels->by_name != NULL ? g_tree_nnodes(channels->by_name) : 0;
}

bool channels_have(const struct channels *channels, const char *name)
{
    return channels->by_name != NULL && g_tree_lookup(channels->by_name, name) != NULL;
}

bool channels_have_room(const struct channels *channels, size_t more, struct error *err)
{
    return channels_count(channels) + more <= LIVE_CHANNELS_MAX ||
           fail(err, ERROR_INPUT, "a client may subscribe to at most %d feeds", LIVE_CHANNELS_MAX);
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

void channels_add(struct channels *channels, struct channel *channel)
{
    if (channels->by_name == NULL)
        channels->by_name = g_tree_new_full(compare_names, NULL, NULL, channel_free);
    struct channel *earlier = g_tree_lookup(channels->by_name, channel->name);
    if (earlier == NULL) {
        g_tree_insert(channels->by_name, channel->name, channel);
    } else {
        live_renew(&earlier->sink, &channel->sink);
        channel_free(channel);
    }
}

struct channel *channels_first(const struct channels *channels)
{
    return channels_count(channels) > 0 ? g_tree_node_value(g_tree_node_first(channels->by_name)) : NULL;
}

void channels_remove(struct channels *channels, const char *name)
{
    if (channels->by_name != NULL)
        g_tree_remove(channels->by_name, name);
}

void channels_clear(struct channels *channels)
{
    g_clear_pointer(&channels->by_name, g_tree_unref);
}
