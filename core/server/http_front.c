#include "server/http_front.h"

#include "api/live.h"
#include "server/route.h"
#include "server/sse.h"

struct exchange {
    struct http_front *front;
    struct evhttp_request *http;
};

static void send_response(struct http_front *front, struct evhttp_request *http,
                          const struct response *response)
{
    if (response->status == HTTP_OK && strcmp(response->content_type, JSON_TYPE) == 0) {
        http_reply_with_head(
            front->server, http,
            "OK\r\nCache-Control: no-cache\r\nAccess-Control-Allow-Origin: *\r\nContent-Type: " JSON_TYPE,
            response->body);
        return;
    }
    http_add_header(http, "Cache-Control", "no-cache");
    http_add_header(http, "Access-Control-Allow-Origin", "*");
    if (response->retry_after > 0) {
        g_autofree char *seconds = g_strdup_printf("%d", response->retry_after);

        http_add_header(http, "Retry-After", seconds);
    }
    http_reply(front->server, http, response->status, response->content_type, response->body);
}

static void respond(void *context, const struct response *response)
{
    const struct exchange *exchange = context;

    send_response(exchange->front, exchange->http, response);
}

static void answer_preflight(struct http_front *front, struct evhttp_request *http)
{
    http_add_header(http, "Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE, OPTIONS");
    http_add_header(
        http, "Access-Control-Allow-Headers",
        "x-requested-with, content-type, accept, origin, authorization, x-csrftoken, x-stream-client, "
        "stream-auth-type, last-event-id, idempotency-key");
    http_add_header(http, "Access-Control-Max-Age", "86400");
    send_response(front, http, &(struct response){ 200, 0, JSON_TYPE, g_string_new("{}") });
}

/* -1 for a method that no command has. */
static int method_of(struct evhttp_request *http)
{
    switch (evhttp_request_get_command(http)) {
    case EVHTTP_REQ_GET:
    case EVHTTP_REQ_HEAD:
        return METHOD_GET;
    case EVHTTP_REQ_POST:
        return METHOD_POST;
    case EVHTTP_REQ_PUT:
        return METHOD_PUT;
    case EVHTTP_REQ_DELETE:
        return METHOD_DELETE;
    default:
        return -1;
    }
}

static bool authenticate(struct request *request, struct evhttp_request *http)
{
    static const char bearer[] = "Bearer ";
    const char *text = http_header(http, "Authorization");

    if (text == NULL || *text == '\0')
        return true;
    if (strncasecmp(text, bearer, strlen(bearer)) == 0)
        text += strlen(bearer);
    prefetch_advance(&request->prefetch, request->engine);
    request->token = token_verify(&request->api->tokens, text, &request->err);
    return request->token != NULL;
}

static bool prepare(struct request *request, struct http_front *front, struct evhttp_request *http)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(http);

    if (front->draining)
        return fail(&request->err, ERROR_UNAVAILABLE, "the server is shutting down");
    request->http_host = http_header(http, "Host");
    request->http_secure = g_strcmp0(http_header(http, "X-Forwarded-Proto"), "https") == 0;
    request->idempotency_key = http_header(http, "Idempotency-Key");
    request->http_body = http_body(http);
    if (request->http_body.length > BODY_MAX)
        return fail(&request->err, ERROR_TOO_LARGE, "the body has %zu bytes, and the limit is %d",
                    request->http_body.length, BODY_MAX);
    return http_check_framing(http, &request->err) &&
           route_path(request, method_of(http), evhttp_uri_get_path(uri) ?: "") &&
           route_query(request, evhttp_uri_get_query(uri) ?: "") && authenticate(request, http) &&
           (request->command != events_commands || sse_prepare(request, front->server, http));
}

static void handle(void *context, struct evhttp_request *http)
{
    struct http_front *front = context;

    if (faye_has_path(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(http)) ?: "") && !front->draining) {
        faye_handle(front->faye, http);
        return;
    }
    if (evhttp_request_get_command(http) == EVHTTP_REQ_OPTIONS) {
        answer_preflight(front, http);
        return;
    }
    struct request *request = request_new(front->api, respond, NULL);
    struct exchange *exchange = request->context = request_state(request, struct exchange);
    *exchange = (struct exchange){ front, http };
    if (prepare(request, front, http))
        request_run(request);
    else
        request_fail(request);
}

void http_front_start(struct http_front *front, struct api *api, struct evconnlistener *listener)
{
    *front = (struct http_front){ .api = api, .server = http_server_new(listener, BODY_MAX, handle, front) };
    front->faye = faye_new(api, front->server);
}
