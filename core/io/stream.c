#include "io/stream.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <sys/socket.h>

#define PARTS_MAX 8
#define SILENCE_SECONDS 75
#define CLOSING_SECONDS 1

struct stream {
    struct http_server *server;
    struct evhttp_connection *connection;
    struct bufferevent *socket;
    const struct stream_handlers *handlers;
    void *context;
    size_t unsent_max;
    struct event *end;
    bool closing;
};

static void end_in(struct stream *stream, int seconds)
{
    stream->closing = true;
    evtimer_add(stream->end, &(struct timeval){ .tv_sec = seconds });
}

static void on_end(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    g_autofree struct stream *stream = context;

    stream->handlers->closed(stream->context);
    event_free(stream->end);
    /* This frees the request and the bufferevent too. */
    evhttp_connection_free(stream->connection);
    http_server_count_stream(stream->server, -1);
}

static void on_readable(struct bufferevent *socket, void *context)
{
    const struct stream *stream = context;
    struct evbuffer *input = bufferevent_get_input(socket);

    if (stream->handlers->read != NULL && !stream->closing)
        stream->handlers->read(stream->context, input);
    evbuffer_drain(input, evbuffer_get_length(input));
}

static void on_flushed(G_GNUC_UNUSED struct bufferevent *socket, void *context)
{
    struct stream *stream = context;

    if (stream->closing)
        end_in(stream, 0);
}

static void on_broken(G_GNUC_UNUSED struct bufferevent *socket, G_GNUC_UNUSED short what, void *stream)
{
    end_in(stream, 0);
}

struct stream *stream_take_over(struct http_server *server, struct evhttp_request *request, size_t unsent_max,
                                const struct stream_handlers *handlers, void *context)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    struct bufferevent *socket = evhttp_connection_get_bufferevent(connection);
    struct stream *stream = g_new(struct stream, 1);
    const struct timeval silence = { .tv_sec = SILENCE_SECONDS };

    *stream = (struct stream){ .server = server,
                               .connection = connection,
                               .socket = socket,
                               .handlers = handlers,
                               .context = context,
                               .unsent_max = unsent_max,
                               .end = evtimer_new(bufferevent_get_base(socket), on_end, stream) };
    bufferevent_setcb(socket, on_readable, on_flushed, on_broken, stream);
    bufferevent_set_timeouts(socket, handlers->read != NULL ? &silence : NULL, &silence);
    bufferevent_enable(socket, EV_READ | EV_WRITE);
    /* For what came in behind the request. */
    bufferevent_trigger(socket, EV_READ, BEV_TRIG_DEFER_CALLBACKS);
    http_server_count_stream(server, 1);
    return stream;
}

/* Going through the bufferevent costs two more system calls, which counts when thousands get one message. An
 * error is left for the bufferevent to meet again. */
static size_t send_at_once(const struct stream *stream, const struct slice *parts, size_t count)
{
    struct iovec vectors[PARTS_MAX];

    g_assert(count <= PARTS_MAX);
    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){ (void *)parts[i].bytes, parts[i].length };
    ssize_t sent = sendmsg(bufferevent_getfd(stream->socket),
                           &(struct msghdr){ .msg_iov = vectors, .msg_iovlen = count }, MSG_NOSIGNAL);
    return MAX(sent, 0);
}

void stream_write(struct stream *stream, const struct slice *parts, size_t count)
{
    struct evbuffer *output = bufferevent_get_output(stream->socket);
    size_t unsent = evbuffer_get_length(output);

    if (!stream->closing && unsent > stream->unsent_max)
        end_in(stream, 0);
    if (stream->closing)
        return;
    size_t sent = unsent == 0 ? send_at_once(stream, parts, count) : 0;
    for (size_t i = 0; i < count; i++) {
        size_t skipped = MIN(sent, parts[i].length);

        if (skipped < parts[i].length)
            evbuffer_add(output, parts[i].bytes + skipped, parts[i].length - skipped);
        sent -= skipped;
    }
}

void stream_close(struct stream *stream)
{
    if (!stream->closing)
        end_in(stream, evbuffer_get_length(bufferevent_get_output(stream->socket)) > 0 ? CLOSING_SECONDS : 0);
}
