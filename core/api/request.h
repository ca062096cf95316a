/* One call of a command, whichever way it came.
 *
 * A transport makes the request, gives it a token, a command and the text of its arguments, and runs it. The
 * command ends it exactly once, at once or later, with request_reply or request_fail. Those call the
 * transport back and free the request. */
#pragma once

#include "api/api.h"
#include "api/command.h"
#include "feed/prefetch.h"

#define JSON_TYPE "application/json;charset=utf-8"
#define BODY_MAX (2 * 1024 * 1024)

struct arg_value {
    const char *text; /* NULL if it was not given */
    union {
        int64_t integer;
        bool flag;
        const struct group *group;
        const char **list; /* ends with NULL */
        json_t *json;
        GString *joined; /* a repeated list, until it is converted */
    };
};

struct response {
    int status;
    int retry_after;
    const char *content_type;
    GString *body; /* the transport takes it */
};

struct request {
    struct api *api;
    struct engine *engine;
    const struct config *config; /* as it was when the request came */
    const struct command *command;
    struct token *token;
    void (*respond)(void *context, const struct response *response);
    void *context;
    struct live_sink *sink; /* set by a transport that can turn the reply into a stream */
    int64_t started;

    struct arena arena;
    struct cleanup *cleanups;
    struct slice http_body;      /* valid until request_run returns */
    const char *http_host;       /* what the caller addressed, or NULL */
    bool http_secure;            /* a proxy says that the caller used TLS */
    const char *idempotency_key; /* or NULL; valid until request_run returns */
    struct prefetch prefetch;    /* of the feed that it reads */
    struct idempotency *idempotency;
    struct arg_value args[ARGS_MAX];

    GString *reply; /* the members written so far, after the opening brace */
    bool has_duration;
    bool reply_is_ready; /* a `run` wrote it all before it submitted its change */
    struct error err;
};

/* ---- For transports */

struct request *request_new(struct api *api, void (*respond)(void *context, const struct response *response),
                            void *context);

/* Copies the text. An empty option counts as absent, and a repeated list grows. On failure sets `err`. */
bool request_bind(struct request *request, int index, struct slice text);

/* Adds a member to a JSON argument. Text that is a JSON number, true or false is taken as that. */
bool request_bind_member(struct request *request, int index, struct slice name, struct slice text);

/* Binds the arguments of a TCP command. `command` is what command_named made of its first word. */
bool request_bind_words(struct request *request, const struct command *command, const struct slice *words,
                        size_t count);

void request_run(struct request *request);

/* Frees a request that was not run, without a response. */
void request_discard(struct request *request);

/* The response for an error that has no request. */
struct response error_response(const struct error *err, int64_t started);

/* ---- For commands */

/* Zeroed, and freed with the request. */
#define request_state(request, type) arena_new(&(request)->arena, type, 1)

/* Runs when the request ends, last first. Returns `value`. */
void *request_defer(struct request *request, GDestroyNotify release, void *value);
json_t *request_own_json(struct request *request, json_t *value);
GString *request_own_text(struct request *request, GString *text);

/* Starts a member of the reply, and returns the text to write its value to. */
GString *request_member(struct request *request, const char *name);

/* Starts an item of the array that is being written. */
void reply_next_item(GString *reply);

/* An RFC 3339 time, quoted. */
void reply_write_time(GString *reply, int64_t time);

void request_reply(struct request *request);

/* Sends `reply` as it is, for a command that wrote something other than members. */
void request_reply_as(struct request *request, const char *content_type);

/* With `err`. */
void request_fail(struct request *request);

/* Fails with `failure`, or replies if that is NULL or of no kind. */
void request_end(struct request *request, const struct error *failure);

/* If the job failed, fails the request and returns true. */
bool request_failed_in(struct request *request, const struct read_job *job);

/* Adds to `err` which item of a list it is about. Returns false. */
bool request_blame_item(struct request *request, const char *list, size_t index);

/* Takes the change. If `built` is false, fails with `err`; else `done` gets the outcome, and ends the
 * request. */
void request_submit(struct request *request, struct change *change, bool built,
                    void (*done)(struct change *change, void *context), void *context);

/* Runs `read` on a reader thread, where it may use the request's arguments and write to `reply`. Then
 * replies, or fails if it set `err`. */
void request_read(struct request *request, void (*read)(struct request *request, struct db *db));
