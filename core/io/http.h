/* evhttp, made safe once: bounded input, every method let through, and replies that keep the stream in step.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <event2/http.h>
#include <event2/listener.h>

struct http_server;

/* Takes the listener. The handler must pass each request to http_reply exactly once, at once or later. Bodies
 * up to four times `body_max` reach it, so that it can refuse them in its own words. */
struct http_server *http_server_new(struct evconnlistener *listener, size_t body_max,
                                    void (*handle)(void *context, struct evhttp_request *request),
                                    void *context);
void http_server_free(struct http_server *server);

/* From now on each reply closes its connection. */
void http_server_drain(struct http_server *server);

/* Whether every reply has been written, or its client has gone. */
bool http_server_is_flushed(const struct http_server *server);

/* For io/stream.c: a connection was taken over, or has closed. */
void http_server_count_stream(struct http_server *server, int difference);
bool http_server_has_streams(const struct http_server *server);

/* For a request whose reply was deferred, during which evhttp does not look. */
bool http_client_has_left(struct evhttp_request *request);

/* Refuses a request whose length is ambiguous, and makes its reply close the connection. */
bool http_check_framing(struct evhttp_request *request, struct error *err);

/* Valid until the reply. */
struct slice http_body(struct evhttp_request *request);

const char *http_header(struct evhttp_request *request, const char *name);
void http_add_header(struct evhttp_request *request, const char *name, const char *value);

/* Takes `body`. */
void http_reply(struct http_server *server, struct evhttp_request *request, int status,
                const char *content_type, GString *body);

/* A 200 whose `head` is a constant: "OK", and then header lines, each after CRLF. evhttp prints it as it
 * prints any reason phrase, which saves copying, searching and formatting each header of the commonest reply.
 */
void http_reply_with_head(struct http_server *server, struct evhttp_request *request, const char *head,
                          GString *body);
