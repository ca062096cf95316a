#include "server/tcp_subscriber.h"

/* All but the last item of a push. */
static GString *begin_push(const char *kind, struct slice channel, size_t more)
{
    GString *push = g_string_sized_new(channel.length + more + 64);

    resp_write_bulk(push, slice_of(kind));
    resp_write_bulk(push, channel);
    return push;
}

static void send_push(struct pipeline *pipeline, GString *push)
{
    const struct tcp_client *client = pipeline_state(pipeline);

    reply_slot_fill(pipeline_reserve(pipeline), slice_of(client->speaks_resp3 ? ">3\r\n" : "*3\r\n"), push);
}

static void confirm(struct pipeline *pipeline, GString *push)
{
    const struct tcp_client *client = pipeline_state(pipeline);

    g_string_append_printf(push, ":%zu\r\n", channels_count(&client->channels));
    send_push(pipeline, push);
}

static void send_message(struct live_sink *sink, struct slice message)
{
    const struct channel *channel = (struct channel *)sink;
    struct pipeline *pipeline = channel->owner;

    if (pipeline_unsent(pipeline) > LIVE_UNREAD_MAX) {
        channels_clear(&((struct tcp_client *)pipeline_state(pipeline))->channels);
        pipeline_abort(pipeline);
        return;
    }
    GString *push = begin_push("message", slice_of(channel->name), message.length);
    resp_write_bulk(push, message);
    send_push(pipeline, push);
}

/* Clients have no way to hear of one channel's end, but they do subscribe again after a disconnection. */
static void disconnect(struct live_sink *sink, G_GNUC_UNUSED const struct error *reason)
{
    struct pipeline *pipeline = ((struct channel *)sink)->owner;

    channels_clear(&((struct tcp_client *)pipeline_state(pipeline))->channels);
    pipeline_finish(pipeline);
}

static bool open_channels(struct pipeline *pipeline, struct api *api, const struct slice *feeds, size_t count,
                          GPtrArray *opened, struct error *err)
{
    static const struct live_framing framing = { .send = send_message, .end = disconnect };
    const struct tcp_client *client = pipeline_state(pipeline);
    size_t added = 0;

    for (size_t i = 0; i < count; i++) {
        if (!g_utf8_validate_len(feeds[i].bytes, feeds[i].length, NULL))
            return fail_field(err, "feed", "must be UTF-8 text, without NUL");
        g_autofree char *feed = g_strndup(feeds[i].bytes, feeds[i].length);
        struct live_wish wish = { .token = client->token, .feed = feed, .after = LIVE_FROM_NOW };
        struct channel *channel = channel_open(api->live, &framing, pipeline, feed, &wish, err);
        if (channel == NULL)
            return false;
        g_ptr_array_add(opened, channel);
        added += !channels_have(&client->channels, feed);
    }
    return channels_have_room(&client->channels, added, err);
}

/* All or none, since a client takes one error as the answer to the whole command. */
void tcp_subscribe(struct pipeline *pipeline, struct api *api, const struct slice *feeds, size_t count)
{
    struct tcp_client *client = pipeline_state(pipeline);
    g_autoptr(GPtrArray) opened = g_ptr_array_new_with_free_func(channel_free);
    struct error err;

    if (!tcp_client_check_signed_in(pipeline))
        return;
    if (!open_channels(pipeline, api, feeds, count, opened, &err)) {
        tcp_client_refuse(pipeline, "ERR", &err);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        channels_add(&client->channels, g_steal_pointer(&opened->pdata[i]));
        confirm(pipeline, begin_push("subscribe", feeds[i], 0));
    }
}

static void leave(struct pipeline *pipeline, struct slice feed)
{
    g_autofree char *name = g_strndup(feed.bytes, feed.length);
    GString *push = begin_push("unsubscribe", feed, 0);

    channels_remove(&((struct tcp_client *)pipeline_state(pipeline))->channels, name);
    confirm(pipeline, push);
}

void tcp_unsubscribe(struct pipeline *pipeline, const struct slice *feeds, size_t count)
{
    const struct tcp_client *client = pipeline_state(pipeline);

    if (count == 0 && channels_count(&client->channels) == 0) {
        GString *push = g_string_new(NULL);

        resp_write_bulk(push, slice_of("unsubscribe"));
        confirm(pipeline, g_string_append(push, client->speaks_resp3 ? "_\r\n" : "$-1\r\n"));
    }
    while (count == 0 && channels_count(&client->channels) > 0)
        leave(pipeline, slice_of(channels_first(&client->channels)->name));
    for (size_t i = 0; i < count; i++)
        leave(pipeline, feeds[i]);
}
