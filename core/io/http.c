#include "io/http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_struct.h>
#include <event2/event.h>
#include <event2/keyvalq_struct.h>

#define HEADERS_MAX (64 * 1024)
#define IDLE_SECONDS 75
#define WRITE_AT_ONCE_MAX (256 * 1024)

/* Above any body that evhttp accepts. Its own limits miss what piles up behind a reply or in a chunk's size.
 */
#define INPUT_MAX (9 * 1024 * 1024)

struct http_server {
    struct event_base *base;
    struct evhttp *evhttp;
    void (*handle)(void *context, struct evhttp_request *request);
    void *context;
    size_t unsent_replies;
    GPtrArray *keepers; /* by descriptor */
    time_t dated;
    char date[40];
    int streams;
    bool draining;
};

/* evhttp stops reading for each reply and then starts again, at the price of an epoll_ctl. With a second
 * event on the socket, which does nothing, epoll sees no change. */
struct keeper {
    struct http_server *server;
    struct bufferevent *stream;
    struct event *event;
};

struct unsent {
    struct http_server *server;
    GString *body;
};

static void limit_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *connection)
{
    if (change->n_added == 0 || evbuffer_get_length(input) <= INPUT_MAX)
        return;
    bufferevent_disable(connection, EV_READ);
    bufferevent_trigger_event(connection, BEV_EVENT_READING | BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
}

static struct bufferevent *new_connection(struct event_base *base, G_GNUC_UNUSED void *context)
{
    struct bufferevent *connection = bufferevent_socket_new(base, -1, 0);

    bufferevent_set_max_single_write(connection, WRITE_AT_ONCE_MAX);
    evbuffer_add_cb(bufferevent_get_input(connection), limit_input, connection);
    return connection;
}

/* Input that evhttp is not reading now would wake the loop for ever. The next request puts the keeper back.
 */
static void on_keeper_woken(G_GNUC_UNUSED evutil_socket_t socket, G_GNUC_UNUSED short what, void *context)
{
    const struct keeper *keeper = context;

    if ((bufferevent_get_enabled(keeper->stream) & EV_READ) == 0)
        event_del(keeper->event);
}

static void drop_keeper(G_GNUC_UNUSED struct evhttp_connection *connection, void *context)
{
    g_autofree struct keeper *keeper = context;

    keeper->server->keepers->pdata[event_get_fd(keeper->event)] = NULL;
    event_free(keeper->event);
}

static void keep_in_epoll(struct http_server *server, struct evhttp_connection *connection)
{
    struct bufferevent *stream = evhttp_connection_get_bufferevent(connection);
    evutil_socket_t socket = event_get_fd(&stream->ev_read);

    if ((guint)socket >= server->keepers->len)
        g_ptr_array_set_size(server->keepers, socket + 1);
    struct keeper *keeper = server->keepers->pdata[socket];
    if (keeper == NULL) {
        keeper = server->keepers->pdata[socket] = g_new(struct keeper, 1);
        *keeper =
            (struct keeper){ server, stream,
                             event_new(server->base, socket, EV_READ | EV_PERSIST, on_keeper_woken, keeper) };
        evhttp_connection_set_closecb(connection, drop_keeper, keeper);
    }
    event_add(keeper->event, NULL);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http_server *server = context;

    keep_in_epoll(server, evhttp_request_get_connection(request));
    server->handle(server->context, request);
}

struct http_server *http_server_new(struct evconnlistener *listener, size_t body_max,
                                    void (*handle)(void *context, struct evhttp_request *request),
                                    void *context)
{
    struct http_server *server = g_new(struct http_server, 1);
    struct evhttp *evhttp = evhttp_new(evconnlistener_get_base(listener));

    g_assert(4 * body_max + HEADERS_MAX < INPUT_MAX);
    *server = (struct http_server){ .base = evconnlistener_get_base(listener),
                                    .evhttp = evhttp,
                                    .keepers = g_ptr_array_new(),
                                    .handle = handle,
                                    .context = context };
    evhttp_set_max_headers_size(evhttp, HEADERS_MAX);
    evhttp_set_max_body_size(evhttp, (ev_ssize_t)(4 * body_max));
    evhttp_set_timeout(evhttp, IDLE_SECONDS);
    evhttp_set_allowed_methods(evhttp, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST | EVHTTP_REQ_PUT |
                                           EVHTTP_REQ_DELETE | EVHTTP_REQ_PATCH | EVHTTP_REQ_OPTIONS);
    evhttp_set_default_content_type(evhttp, NULL);
    evhttp_set_bevcb(evhttp, new_connection, NULL);
    evhttp_set_gencb(evhttp, on_request, server);
    evhttp_bind_listener(evhttp, listener);
    return server;
}

void http_server_free(struct http_server *server)
{
    struct event_base *base = server->base;

    evhttp_free(server->evhttp);
    /* Connections are freed by deferred callbacks, and their unsent replies point to the server. */
    event_base_loop(base, EVLOOP_NONBLOCK);
    g_ptr_array_unref(server->keepers);
    g_free(server);
}

void http_server_drain(struct http_server *server)
{
    server->draining = true;
}

bool http_server_is_flushed(const struct http_server *server)
{
    return server->unsent_replies == 0;
}

void http_server_count_stream(struct http_server *server, int difference)
{
    server->streams += difference;
}

bool http_server_has_streams(const struct http_server *server)
{
    return server->streams > 0;
}

bool http_client_has_left(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    char byte = 0;

    if (connection == NULL)
        return true;
    ssize_t length =
        recv(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), &byte, 1, MSG_PEEK);
    return length == 0 || (length < 0 && errno != EAGAIN);
}

bool http_check_framing(struct evhttp_request *request, struct error *err)
{
    int lengths = 0;

    for (const struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first; header != NULL;
         header = header->next.tqe_next)
        lengths += strcasecmp(header->key, "Content-Length") == 0 ||
                   strcasecmp(header->key, "Transfer-Encoding") == 0;
    if (lengths <= 1)
        return true;
    http_add_header(request, "Connection", "close");
    return fail_field(err, "Content-Length", "must be given once, and not with Transfer-Encoding");
}

struct slice http_body(struct evhttp_request *request)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t length = evbuffer_get_length(input);

    return (struct slice){ length > 0 ? (const char *)evbuffer_pullup(input, -1) : NULL, length };
}

const char *http_header(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

void http_add_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static void on_sent(G_GNUC_UNUSED const void *bytes, G_GNUC_UNUSED size_t length, void *context)
{
    g_autofree struct unsent *unsent = context;

    unsent->server->unsent_replies--;
    g_string_free(unsent->body, TRUE);
}

/* evhttp would add both, by way of gmtime and printf each time. */
static void add_date_and_length(struct http_server *server, struct evhttp_request *request, size_t length)
{
    time_t now = time(NULL);
    char digits[INTEGER_TEXT_SIZE];

    if (now != server->dated)
        evutil_date_rfc1123(server->date, sizeof server->date, NULL);
    server->dated = now;
    http_add_header(request, "Date", server->date);
    http_add_header(request, "Content-Length", integer_text((int64_t)length, digits));
}

static void send_reply(struct http_server *server, struct evhttp_request *request, int status,
                       const char *reason, GString *body)
{
    if (server->draining)
        http_add_header(request, "Connection", "close");
    add_date_and_length(server, request, body->len);
    /* evhttp would send the body of a reply to HEAD, and the client would read it as the next reply. */
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD || body->len == 0) {
        g_string_free(body, TRUE);
    } else {
        server->unsent_replies++;
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), body->str, body->len, on_sent,
                               g_memdup2(&(struct unsent){ server, body }, sizeof(struct unsent)));
    }
    /* Write in this turn of the loop, rather than ask epoll whether an empty socket has room. */
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    struct bufferevent *stream = connection != NULL ? evhttp_connection_get_bufferevent(connection) : NULL;
    evhttp_send_reply(request, status, reason, NULL);
    if (stream != NULL)
        event_active(&stream->ev_write, EV_WRITE, 0);
}

void http_reply(struct http_server *server, struct evhttp_request *request, int status,
                const char *content_type, GString *body)
{
    http_add_header(request, "Content-Type", content_type);
    send_reply(server, request, status, status == 429 ? "Too Many Requests" : NULL, body);
}

void http_reply_with_head(struct http_server *server, struct evhttp_request *request, const char *head,
                          GString *body)
{
    send_reply(server, request, HTTP_OK, head, body);
}
