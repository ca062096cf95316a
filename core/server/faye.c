#include "server/faye.h"

#include "api/live.h"
#include "io/websocket.h"
#include "server/bayeux.h"

#define CALLBACK_NAME_MAX 64

struct faye {
    struct http_server *server;
    struct bayeux *bayeux;
    GQueue sockets;
};

struct socket_carrier {
    struct carrier carrier;
    struct faye *faye;
    struct websocket *websocket;
    GList link;
};

struct poll_carrier {
    struct carrier carrier;
    struct http_server *server;
    struct evhttp_request *http;
    char callback[CALLBACK_NAME_MAX + 1]; /* "" unless it is JSONP */
};

static void carry_by_socket(struct carrier *carrier, struct slice batch)
{
    websocket_send(((struct socket_carrier *)carrier)->websocket, batch);
}

static void on_socket_message(void *context, struct slice text)
{
    struct socket_carrier *socket = context;
    struct error err;

    if (!bayeux_receive(socket->faye->bayeux, &socket->carrier, text, &err))
        websocket_close(socket->websocket, WEBSOCKET_BAD_MESSAGE);
}

static void on_socket_closed(void *context)
{
    g_autofree struct socket_carrier *socket = context;

    bayeux_lose(&socket->carrier);
    g_queue_unlink(&socket->faye->sockets, &socket->link);
}

static bool accept_socket(struct faye *faye, struct evhttp_request *http, struct error *err)
{
    static const struct websocket_handlers handlers = { BAYEUX_BATCH_BYTES_MAX, LIVE_UNREAD_MAX,
                                                        on_socket_message, on_socket_closed };
    struct socket_carrier *socket = g_new(struct socket_carrier, 1);

    *socket = (struct socket_carrier){ .carrier.carry = carry_by_socket, .faye = faye, .link.data = socket };
    socket->websocket = websocket_accept(faye->server, http, &handlers, socket, err);
    if (socket->websocket == NULL) {
        g_free(socket);
        return false;
    }
    g_queue_push_tail_link(&faye->sockets, &socket->link);
    return true;
}

/* Faye's browser client asks with credentials, which rules out "*". No cookie means anything here, so any
 * origin may be let in. */
static void reply(struct http_server *server, struct evhttp_request *http, struct response response)
{
    http_add_header(http, "Access-Control-Allow-Origin", http_header(http, "Origin") ?: "*");
    http_add_header(http, "Access-Control-Allow-Credentials", "true");
    http_add_header(http, "Vary", "Origin");
    http_add_header(http, "Cache-Control", "no-cache, no-store");
    http_add_header(http, "X-Content-Type-Options", "nosniff");
    http_reply(server, http, response.status, response.content_type, response.body);
}

static struct response json_response(struct slice text)
{
    return (struct response){ 200, 0, "application/json;charset=utf-8",
                              g_string_new_len(text.bytes, (gssize)text.length) };
}

static void carry_by_poll(struct carrier *carrier, struct slice batch)
{
    g_autofree struct poll_carrier *poll = (struct poll_carrier *)carrier;
    struct response response = json_response(batch);

    if (poll->callback[0] != '\0') {
        /* The comment keeps the caller from choosing the first bytes, by which a file's type is guessed. */
        g_autofree char *call = g_strdup_printf("/**/%s(", poll->callback);

        g_string_append(g_string_prepend(response.body, call), ");");
        response.content_type = "text/javascript;charset=utf-8";
    }
    reply(poll->server, poll->http, response);
}

static bool is_poll_abandoned(struct carrier *carrier)
{
    return http_client_has_left(((struct poll_carrier *)carrier)->http);
}

static bool is_callback_name(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$");

    return length > 0 && length <= CALLBACK_NAME_MAX && name[length] == '\0' && !g_ascii_isdigit(name[0]);
}

/* The caller frees the value, which is NULL if the form is malformed or lacks the field. */
static char *form_field(struct slice form, const char *wanted)
{
    GUriParamsIter fields;
    char *name = NULL;
    char *value = NULL;

    g_uri_params_iter_init(&fields, form.bytes ?: "", (gssize)form.length, "&", G_URI_PARAMS_WWW_FORM);
    while (g_uri_params_iter_next(&fields, &name, &value, NULL) && name != NULL) {
        bool found = strcmp(name, wanted) == 0;

        g_free(name);
        if (found)
            return value;
        g_free(value);
    }
    return NULL;
}

/* A browser's cross-origin POST is a form that is labelled as plain text, so the label is not consulted. */
static bool accept_poll(struct faye *faye, struct evhttp_request *http, struct error *err)
{
    bool is_get = evhttp_request_get_command(http) == EVHTTP_REQ_GET;
    struct slice text =
        is_get ? slice_of(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(http))) : http_body(http);
    g_autofree char *callback = is_get ? form_field(text, "jsonp") ?: g_strdup("jsonpcallback") : NULL;
    g_autofree char *field = NULL;

    if (is_get || (text.length > 0 && g_ascii_isalpha(text.bytes[0]))) {
        if ((field = form_field(text, "message")) == NULL)
            return fail_field(err, "message", "is required, as URL-encoded JSON");
        text = slice_of(field);
    }
    if (callback != NULL && !is_callback_name(callback))
        return fail_field(err, "jsonp", "must be a name of at most %d letters, digits, _ and $",
                          CALLBACK_NAME_MAX);

    struct poll_carrier *poll = g_new(struct poll_carrier, 1);
    *poll = (struct poll_carrier){ { carry_by_poll, is_poll_abandoned, NULL }, faye->server, http, "" };
    g_strlcpy(poll->callback, callback ?: "", sizeof poll->callback);
    if (bayeux_receive(faye->bayeux, &poll->carrier, text, err))
        return true;
    g_free(poll);
    return false;
}

static bool accept_request(struct faye *faye, struct evhttp_request *http, struct error *err)
{
    switch (evhttp_request_get_command(http)) {
    case EVHTTP_REQ_OPTIONS:
        http_add_header(http, "Access-Control-Allow-Methods", "GET, POST");
        http_add_header(http, "Access-Control-Allow-Headers",
                        "accept, content-type, pragma, x-requested-with");
        http_add_header(http, "Access-Control-Max-Age", "86400");
        reply(faye->server, http, json_response(slice_of("{}")));
        return true;
    case EVHTTP_REQ_GET:
    case EVHTTP_REQ_POST:
        return websocket_is_requested(http) ? accept_socket(faye, http, err) : accept_poll(faye, http, err);
    default:
        return fail(err, ERROR_METHOD, "/faye takes GET and POST");
    }
}

void faye_handle(struct faye *faye, struct evhttp_request *http)
{
    int64_t started = g_get_monotonic_time();
    struct error err;

    if (!http_check_framing(http, &err) || !accept_request(faye, http, &err))
        reply(faye->server, http, error_response(&err, started));
}

bool faye_has_path(const char *path)
{
    return strcmp(path, "/faye") == 0 || strcmp(path, "/faye/") == 0;
}

struct faye *faye_new(struct api *api, struct http_server *server)
{
    return g_memdup2(&(struct faye){ .server = server, .bayeux = bayeux_new(api) }, sizeof(struct faye));
}

void faye_stop(struct faye *faye)
{
    /* Sockets first: an answered connect would only bring the next one. */
    for (const GList *link = faye->sockets.head; link != NULL; link = link->next)
        websocket_close(((struct socket_carrier *)link->data)->websocket, WEBSOCKET_GOING_AWAY);
    bayeux_free(g_steal_pointer(&faye->bayeux));
}

void faye_free(struct faye *faye)
{
    g_free(faye);
}
