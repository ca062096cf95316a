#include "server/sse.h"

#include "api/live.h"
#include "io/stream.h"

/* Well inside the idle limits of the usual proxies. */
#define HEARTBEAT_SECONDS 25

/* The body ends when the connection does. */
#define RESPONSE_HEAD                                                                                 \
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nCache-Control: no-cache, no-transform\r\n" \
    "Access-Control-Allow-Origin: *\r\nX-Accel-Buffering: no\r\nConnection: close\r\n\r\n"

struct sse {
    struct live_sink sink;
    struct stream *stream;
    struct event *heartbeat;

    /* Until the request has its answer. */
    struct event_base *base;
    struct http_server *server;
    struct evhttp_request *http;
    void (*refuse)(void *context, const struct response *response);
    void *context;
};

/* Every event has an id, so that a client can resume even if its feed has been quiet. */
static void send_event(struct sse *sse, const char *opening, struct slice data)
{
    char id[sizeof "id: 9223372036854775807\n"] = "";

    if (sse->sink.position >= 0)
        g_snprintf(id, sizeof id, "id: %ld\n", sse->sink.position);
    stream_write_all(sse->stream, slice_of(id), slice_of(opening), data, slice_of("\n\n"));
}

static void send_message(struct live_sink *sink, struct slice message)
{
    send_event((struct sse *)sink, "data: ", message);
}

static void send_reset(struct live_sink *sink)
{
    send_event((struct sse *)sink, "event: reset\ndata: ", slice_of("{}"));
}

static void send_end(struct live_sink *sink, const struct error *reason)
{
    struct sse *sse = (struct sse *)sink;
    g_autoptr(GString) body = error_response(reason, g_get_monotonic_time()).body;

    send_event(sse, "event: end\ndata: ", slice_of(body->str));
    stream_close(sse->stream);
}

static void on_heartbeat(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *sse)
{
    send_event(sse, ":", slice_of(""));
}

static void on_closed(void *context)
{
    g_autofree struct sse *sse = context;

    live_unsubscribe(&sse->sink);
    event_free(sse->heartbeat);
}

static void respond(void *context, const struct response *response)
{
    static const struct stream_handlers handlers = { .closed = on_closed };
    struct sse *sse = context;

    if (sse->sink.subscription == NULL) {
        sse->refuse(sse->context, response);
        g_free(sse);
        return;
    }
    g_string_free(response->body, TRUE);
    sse->stream = stream_take_over(sse->server, sse->http, LIVE_UNREAD_MAX, &handlers, sse);
    sse->heartbeat = event_new(sse->base, -1, EV_PERSIST, on_heartbeat, sse);
    evtimer_add(sse->heartbeat, &(struct timeval){ .tv_sec = HEARTBEAT_SECONDS });
    stream_write_all(sse->stream, slice_of(RESPONSE_HEAD));
    send_event(sse, "event: ready\ndata: ", slice_of("{}"));
}

bool sse_prepare(struct request *request, struct http_server *server, struct evhttp_request *http)
{
    static const struct live_framing framing = { send_message, send_reset, send_end };
    const char *token = request->args[EVENTS_TOKEN].text;
    struct slice last_id = slice_of(http_header(http, "Last-Event-ID"));

    if (evhttp_request_get_command(http) != EVHTTP_REQ_GET)
        return true;
    if (request->token == NULL && token != NULL &&
        (request->token = token_verify(&request->api->tokens, token, &request->err)) == NULL)
        return false;
    /* A browser reconnects to the same address, so the header is the newer of the two. */
    if (last_id.length > 0)
        request->args[EVENTS_LAST_ID].text = NULL;
    if (!request_bind(request, EVENTS_LAST_ID, last_id))
        return false;

    struct sse *sse = g_new(struct sse, 1);
    *sse = (struct sse){ .sink.framing = &framing,
                         .base = request->engine->base,
                         .server = server,
                         .http = http,
                         .refuse = request->respond,
                         .context = request->context };
    request->sink = &sse->sink;
    request->respond = respond;
    request->context = sse;
    return true;
}
