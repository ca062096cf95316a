#include "api/request.h"

#include "api/access.h"
#include "api/arguments.h"
#include "api/idempotency.h"
#include "base/json.h"
#include "script/deadline.h"

struct cleanup {
    struct cleanup *next;
    GDestroyNotify release;
    void *value;
};

struct request *request_new(struct api *api, void (*respond)(void *context, const struct response *response),
                            void *context)
{
    struct request *request = g_new(struct request, 1);

    memset(request, 0, offsetof(struct request, err.detail) + 1);
    request->api = api;
    request->engine = api->engine;
    request->config = config_ref(api->engine->config);
    request->respond = respond;
    request->context = context;
    request->started = g_get_monotonic_time();
    api->requests_in_flight++;
    return request;
}

void *request_defer(struct request *request, GDestroyNotify release, void *value)
{
    struct cleanup *cleanup = request_state(request, struct cleanup);

    *cleanup = (struct cleanup){ request->cleanups, release, value };
    request->cleanups = cleanup;
    return value;
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *request_own_json(struct request *request, json_t *value)
{
    return request_defer(request, release_json, value);
}

static void release_text(void *text)
{
    g_string_free(text, TRUE);
}

GString *request_own_text(struct request *request, GString *text)
{
    return request_defer(request, release_text, text);
}

void request_discard(struct request *request)
{
    request->api->requests_in_flight--;
    for (const struct cleanup *cleanup = request->cleanups; cleanup != NULL; cleanup = cleanup->next)
        cleanup->release(cleanup->value);
    token_unref(request->token);
    config_unref(request->config);
    arena_clear(&request->arena);
    g_free(request);
}

static void end(struct request *request, struct response response)
{
    request->respond(request->context, &response);
    request_discard(request);
}

static void on_committed(struct change *change, void *request)
{
    request_end(request, &change->refusal);
}

static void run_command(struct request *request)
{
    const struct command *command = request->command;

    if (command->write != NULL) {
        struct change *change = engine_change(request->engine);

        request_submit(request, change, command->write(request, change), on_committed, request);
    } else if (command->read != NULL) {
        request_read(request, command->read);
    } else {
        command->run(request);
    }
}

static void admit_and_run(void *subject)
{
    struct request *request = subject;

    if (!access_admits(request) || !arguments_convert(request) || !access_covers_first_feed(request))
        request_fail(request);
    else if (request->idempotency_key != NULL && *request->idempotency_key != '\0' &&
             request->token != NULL && request->command->method != METHOD_GET)
        idempotency_check(request, run_command);
    else
        run_command(request);
}

void request_run(struct request *request)
{
    prefetch_advance(&request->prefetch, request->engine);
    stint_run(admit_and_run, request);
}

static void begin_member(GString *reply, const char *name)
{
    append_text(reply, reply->len == 0 ? "{\"" : ",\"");
    append_text(reply, name);
    append_text(reply, "\":");
}

GString *request_member(struct request *request, const char *name)
{
    if (request->reply == NULL)
        request->reply = g_string_sized_new(500);
    begin_member(request->reply, name);
    return request->reply;
}

void reply_next_item(GString *reply)
{
    append_bytes(reply, ",", reply->str[reply->len - 1] != '[');
}

void reply_write_time(GString *reply, int64_t time)
{
    char text[TIME_TEXT_SIZE];

    time_format(time, text);
    append_text(reply, "\"");
    append_text(reply, text);
    append_text(reply, "Z\"");
}

/* Also closes the object. */
static void write_duration(GString *reply, int64_t started)
{
    int64_t hundredths = (g_get_monotonic_time() - started) / 10;

    append_text(reply, "\"");
    append_integer(reply, hundredths / 100);
    append_bytes(reply, (char[]){ '.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10) },
                 3);
    append_text(reply, "ms\"}");
}

void request_reply_as(struct request *request, const char *content_type)
{
    enum method method = request->command->method;

    end(request, (struct response){ method == METHOD_POST || method == METHOD_PUT ? 201 : 200, 0,
                                    content_type ?: JSON_TYPE, request->reply });
}

void request_reply(struct request *request)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it supposes that &request->err can be null. */
    if (request->idempotency != NULL && idempotency_holds_reply(request))
        return;
    if (request->has_duration)
        append_text(request->reply, "}");
    else
        write_duration(request_member(request, "duration"), request->started);
    request_reply_as(request, JSON_TYPE);
}

struct response error_response(const struct error *err, int64_t started)
{
    static const struct {
        int status;
        int code;
        const char *exception;
    } shapes[] = {
        [ERROR_NONE] = { 500, -1, "InternalServerException" },
        [ERROR_INPUT] = { 400, 4, "InputException" },
        [ERROR_FEED_CONFIG] = { 400, 6, "FeedConfigException" },
        [ERROR_RANKING] = { 400, 11, "RankingException" },
        [ERROR_NO_RANKING] = { 400, 12, "MissingRankingException" },
        [ERROR_API_KEY] = { 401, 2, "ApiKeyException" },
        [ERROR_CREDENTIALS] = { 401, 3, "SignatureException" },
        [ERROR_NOT_ALLOWED] = { 403, 17, "NotAllowedException" },
        [ERROR_NOT_FOUND] = { 404, 16, "DoesNotExistException" },
        [ERROR_METHOD] = { 405, 17, "NotAllowedException" },
        [ERROR_CONFLICT] = { 409, 22, "ConflictException" },
        [ERROR_TOO_LARGE] = { 413, 18, "PayloadTooLargeException" },
        [ERROR_RATE_LIMIT] = { 429, 9, "RateLimitReached" },
        [ERROR_UNAVAILABLE] = { 503, -1, "ServiceUnavailableException" },
        [ERROR_INTERNAL] = { 500, -1, "InternalServerException" },
    };
    GString *body = g_string_new(NULL);

    begin_member(body, "detail");
    json_write_string(body, slice_of(err->detail));
    g_string_append_printf(body, ",\"status_code\":%d,\"code\":%d,\"exception\":\"%s\"",
                           shapes[err->kind].status, shapes[err->kind].code, shapes[err->kind].exception);
    if (err->field[0] != '\0') {
        append_text(body, ",\"exception_fields\":{");
        json_write_string(body, slice_of(err->field));
        append_text(body, ":[");
        json_write_string(body, slice_of(err->detail));
        append_text(body, "]}");
    }
    begin_member(body, "duration");
    write_duration(body, started);
    return (struct response){ shapes[err->kind].status,
                              err->kind == ERROR_UNAVAILABLE ? MAX(err->retry_after, 1) : err->retry_after,
                              JSON_TYPE, body };
}

void request_fail(struct request *request)
{
    if (request->reply != NULL)
        g_string_free(request->reply, TRUE);
    end(request, error_response(&request->err, request->started));
}

void request_end(struct request *request, const struct error *failure)
{
    if (failure == NULL || failure->kind == ERROR_NONE) {
        request_reply(request);
        return;
    }
    request->err = *failure;
    request_fail(request);
}

bool request_failed_in(struct request *request, const struct read_job *job)
{
    if (job->failure == NULL)
        return false;
    request_end(request, job->failure);
    return true;
}

bool request_blame_item(struct request *request, const char *list, size_t index)
{
    struct error *err = &request->err;
    size_t length = strlen(err->detail);

    g_snprintf(err->detail + length, sizeof err->detail - length, " (at %s[%zu])", list, index);
    return false;
}

void request_submit(struct request *request, struct change *change, bool built,
                    void (*done)(struct change *change, void *context), void *context)
{
    if (built) {
        /* Later than every time that the change holds, so that the store remembers how far the clock got. */
        change->time = request->engine->clock.last;
        if (request->idempotency != NULL)
            idempotency_write(request, change, done, context);
        else
            store_write(request->engine->store, change, done, context);
    } else {
        change_free(change);
        request_fail(request);
    }
}

struct request_job {
    struct read_job job;
    struct request *request;
    void (*read)(struct request *request, struct db *db);
};

static void run_read(struct read_job *job, struct db *db)
{
    const struct request_job *reading = (struct request_job *)job;

    reading->read(reading->request, db);
}

static void on_read(struct read_job *job)
{
    struct request *request = ((struct request_job *)job)->request;

    request_end(request, job->failure ?: &request->err);
}

void request_read(struct request *request, void (*read)(struct request *request, struct db *db))
{
    struct request_job *reading = request_state(request, struct request_job);

    *reading = (struct request_job){ { .run = run_read, .done = on_read }, request, read };
    store_read(request->engine->store, &reading->job);
}
