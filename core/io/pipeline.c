#include "io/pipeline.h"

#include <errno.h>
#include <event2/event.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define READ_SIZE (64 * 1024)
#define HEAD_MAX 24

/* A connection starts no more requests past either of these. They also bound its turn of the loop. */
#define SLOTS_MAX 256
#define UNSENT_MAX (512 * 1024)

/* Held replies leave at this size, while they are still in the CPU's cache. */
#define HELD_MAX (128 * 1024)

/* Reading goes on while requests wait, because some clients write a whole pipeline before they read. */
#define INPUT_MAX (16 * 1024 * 1024)

struct reply_slot {
    struct reply_slot *next;
    struct pipeline *pipeline;
    GString *body; /* NULL until it is filled */
    size_t head_length;
    char head[HEAD_MAX];
};

struct pipeline {
    struct pipeline_server *server;
    GList link;
    GList held; /* its data is NULL unless it is in the server's queue */
    int socket;
    struct event *readable;
    struct event *writable;
    GString *input; /* what could not be consumed at once, or NULL */
    size_t consumed;

    struct reply_slot *first;
    struct reply_slot **end;
    size_t slots;
    size_t owed;
    size_t unsent;
    size_t sent_of_first;

    bool reading;
    bool consuming;
    bool input_ended;
    bool finishing;
    bool broken;
    max_align_t state[];
};

struct pipeline_server {
    struct evconnlistener *listener;
    const struct pipeline_protocol *protocol;
    void *context;
    GQueue pipelines;
    GQueue held;
    size_t held_bytes;
    struct event *release;
    char scratch[READ_SIZE];
};

void *pipeline_state(struct pipeline *pipeline)
{
    return pipeline->state;
}

size_t pipeline_owed(const struct pipeline *pipeline)
{
    return pipeline->owed;
}

static void wake(struct pipeline *pipeline)
{
    if (!pipeline->consuming)
        event_active(pipeline->writable, EV_WRITE, 0);
}

size_t pipeline_unsent(const struct pipeline *pipeline)
{
    return pipeline->unsent;
}

void pipeline_abort(struct pipeline *pipeline)
{
    pipeline->broken = true;
    wake(pipeline);
}

void pipeline_finish(struct pipeline *pipeline)
{
    pipeline->finishing = true;
    wake(pipeline);
}

struct reply_slot *pipeline_reserve(struct pipeline *pipeline)
{
    struct reply_slot *slot = g_new(struct reply_slot, 1);

    *slot = (struct reply_slot){ .pipeline = pipeline };
    *pipeline->end = slot;
    pipeline->end = &slot->next;
    pipeline->slots++;
    pipeline->owed++;
    return slot;
}

void reply_slot_fill(struct reply_slot *slot, struct slice head, GString *body)
{
    struct pipeline *pipeline = slot->pipeline;

    g_assert(head.length <= HEAD_MAX);
    memcpy(slot->head, head.bytes, head.length);
    slot->head_length = head.length;
    slot->body = body;
    pipeline->owed--;
    pipeline->unsent += head.length + body->len;
    wake(pipeline);
}

static void drop_sent(struct pipeline *pipeline, size_t sent)
{
    struct reply_slot *slot = NULL;

    pipeline->unsent -= sent;
    sent += pipeline->sent_of_first;
    while ((slot = pipeline->first) != NULL && slot->body != NULL &&
           sent >= slot->head_length + slot->body->len) {
        sent -= slot->head_length + slot->body->len;
        pipeline->first = slot->next;
        pipeline->slots--;
        g_string_free(slot->body, TRUE);
        g_free(slot);
    }
    pipeline->sent_of_first = sent;
    if (pipeline->first == NULL)
        pipeline->end = &pipeline->first;
}

static size_t gather(const struct pipeline *pipeline, struct iovec *parts, size_t most)
{
    size_t count = 0;
    size_t skip = pipeline->sent_of_first;

    for (struct reply_slot *slot = pipeline->first; slot != NULL && slot->body != NULL && count + 2 <= most;
         slot = slot->next, skip = 0) {
        size_t of_head = MIN(skip, slot->head_length);

        parts[count++] = (struct iovec){ slot->head + of_head, slot->head_length - of_head };
        parts[count++] =
            (struct iovec){ slot->body->str + (skip - of_head), slot->body->len - (skip - of_head) };
    }
    return count;
}

static bool has_output(const struct pipeline *pipeline)
{
    return pipeline->first != NULL && pipeline->first->body != NULL;
}

static void flush(struct pipeline *pipeline)
{
    struct iovec parts[2 * SLOTS_MAX];
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = gather(pipeline, parts, G_N_ELEMENTS(parts)) };
    ssize_t sent = message.msg_iovlen > 0 ? sendmsg(pipeline->socket, &message, MSG_NOSIGNAL) : 0;

    if (sent >= 0)
        drop_sent(pipeline, sent);
    else if (errno != EAGAIN && errno != EINTR)
        pipeline->broken = true;
}

static void stop_holding(struct pipeline *pipeline)
{
    if (g_steal_pointer(&pipeline->held.data) != NULL)
        g_queue_unlink(&pipeline->server->held, &pipeline->held);
}

static void destroy(struct pipeline *pipeline)
{
    struct pipeline_server *server = pipeline->server;

    stop_holding(pipeline);
    server->protocol->closed(pipeline, server->context);
    drop_sent(pipeline, pipeline->unsent);
    /* Closing over unread input would reset the connection, and could take the last replies with it. */
    recv(pipeline->socket, NULL, INPUT_MAX, MSG_TRUNC);
    event_free(pipeline->readable);
    event_free(pipeline->writable);
    close(pipeline->socket);
    if (pipeline->input != NULL)
        g_string_free(pipeline->input, TRUE);
    g_queue_unlink(&server->pipelines, &pipeline->link);
    g_free(pipeline);
}

static bool is_full(const struct pipeline *pipeline)
{
    return pipeline->slots >= SLOTS_MAX || pipeline->unsent >= UNSENT_MAX;
}

static size_t consume(struct pipeline *pipeline, struct slice input)
{
    const struct pipeline_server *server = pipeline->server;
    size_t total = 0;

    pipeline->consuming = true;
    while (total < input.length && !pipeline->finishing && !pipeline->broken && !is_full(pipeline)) {
        size_t length = server->protocol->consume(
            pipeline, (struct slice){ input.bytes + total, input.length - total }, server->context);

        if (length == 0)
            break;
        total += length;
    }
    pipeline->consuming = false;
    return total;
}

static void consume_kept(struct pipeline *pipeline)
{
    GString *input = pipeline->input;

    if (input == NULL)
        return;
    pipeline->consumed +=
        consume(pipeline, (struct slice){ input->str + pipeline->consumed, input->len - pipeline->consumed });
    if (pipeline->consumed == input->len) {
        g_string_free(g_steal_pointer(&pipeline->input), TRUE);
        pipeline->consumed = 0;
    } else if (pipeline->consumed > input->len / 2) {
        g_string_erase(input, 0, (gssize)pipeline->consumed);
        pipeline->consumed = 0;
    }
}

/* Sends what is ready, and arranges the next step. */
static void settle(struct pipeline *pipeline)
{
    bool was_full = is_full(pipeline);

    if (!pipeline->broken)
        flush(pipeline);
    bool can_go_on = was_full && !is_full(pipeline) && pipeline->input != NULL;
    bool over = pipeline->finishing || (pipeline->input_ended && !can_go_on);
    if (pipeline->broken ? pipeline->owed == 0 : over && pipeline->slots == 0) {
        destroy(pipeline);
        return;
    }
    bool reading = !pipeline->broken && !pipeline->finishing && !pipeline->input_ended &&
                   (pipeline->input == NULL || pipeline->input->len - pipeline->consumed < INPUT_MAX);
    if (reading != pipeline->reading)
        reading ? event_add(pipeline->readable, NULL) : event_del(pipeline->readable);
    pipeline->reading = reading;
    if (!pipeline->broken && (can_go_on || has_output(pipeline)))
        event_add(pipeline->writable, NULL);
}

static void on_writable(G_GNUC_UNUSED evutil_socket_t socket, G_GNUC_UNUSED short what, void *pipeline)
{
    consume_kept(pipeline);
    settle(pipeline);
}

static void release_held(G_GNUC_UNUSED evutil_socket_t socket, G_GNUC_UNUSED short what, void *context)
{
    struct pipeline_server *server = context;

    server->held_bytes = 0;
    while (server->held.head != NULL) {
        struct pipeline *pipeline = server->held.head->data;

        stop_holding(pipeline);
        settle(pipeline);
    }
}

/* Replies wait for those of the other ready connections. Sent together they wake a client once, where one at
 * a time each would pay for waking it. */
static void hold_replies(struct pipeline *pipeline)
{
    struct pipeline_server *server = pipeline->server;

    stop_holding(pipeline);
    pipeline->held.data = pipeline;
    g_queue_push_tail_link(&server->held, &pipeline->held);
    server->held_bytes += pipeline->unsent;
    if (server->held_bytes >= HELD_MAX)
        release_held(-1, 0, server);
    else
        event_active(server->release, 0, 0);
}

static void on_readable(evutil_socket_t socket, G_GNUC_UNUSED short what, void *context)
{
    struct pipeline *pipeline = context;
    char *bytes = pipeline->server->scratch;
    ssize_t length = recv(socket, bytes, READ_SIZE, 0);

    if (length <= 0) {
        pipeline->input_ended = length == 0;
        pipeline->broken |= length < 0 && errno != EAGAIN && errno != EINTR;
        consume_kept(pipeline);
    } else if (pipeline->input != NULL) {
        append_bytes(pipeline->input, bytes, length);
        consume_kept(pipeline);
    } else {
        ssize_t consumed = (ssize_t)consume(pipeline, (struct slice){ bytes, length });

        if (consumed < length)
            pipeline->input = g_string_new_len(bytes + consumed, length - consumed);
    }
    hold_replies(pipeline);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t socket,
                      G_GNUC_UNUSED struct sockaddr *address, G_GNUC_UNUSED int address_length, void *context)
{
    struct pipeline_server *server = context;
    struct event_base *base = evconnlistener_get_base(listener);
    struct pipeline *pipeline = g_malloc0(sizeof *pipeline + server->protocol->state_size);

    pipeline->server = server;
    pipeline->socket = socket;
    pipeline->end = &pipeline->first;
    pipeline->readable = event_new(base, socket, EV_READ | EV_PERSIST, on_readable, pipeline);
    pipeline->writable = event_new(base, socket, EV_WRITE, on_writable, pipeline);
    pipeline->link.data = pipeline;
    g_queue_push_tail_link(&server->pipelines, &pipeline->link);
    settle(pipeline);
}

struct pipeline_server *pipeline_server_new(struct evconnlistener *listener,
                                            const struct pipeline_protocol *protocol, void *context)
{
    struct pipeline_server *server = g_new0(struct pipeline_server, 1);

    server->listener = listener;
    server->protocol = protocol;
    server->context = context;
    server->release = event_new(evconnlistener_get_base(listener), -1, 0, release_held, server);
    evconnlistener_set_cb(listener, on_accept, server);
    return server;
}

void pipeline_server_drain(struct pipeline_server *server)
{
    for (const GList *link = server->pipelines.head; link != NULL; link = link->next)
        pipeline_finish(link->data);
}

bool pipeline_server_is_empty(const struct pipeline_server *server)
{
    return server->pipelines.length == 0;
}

void pipeline_server_free(struct pipeline_server *server)
{
    while (server->pipelines.head != NULL)
        destroy(server->pipelines.head->data);
    event_free(server->release);
    evconnlistener_free(server->listener);
    g_free(server);
}
