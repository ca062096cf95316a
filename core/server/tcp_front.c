#include "server/tcp_front.h"

#include "server/tcp_client.h"

/* Above the limit on a body, so that a body just over it gets its error and keeps its connection. */
#define COMMAND_MAX (4 * (size_t)BODY_MAX)
#define COMMAND_MAX_BEFORE_AUTH ((size_t)16 * 1024)
/* What one connection has under way is held in memory: a read's whole page, and many times a write's size. */
#define WAITING_READS_MAX 8
#define WAITING_WRITE_BYTES_MAX ((size_t)256 * 1024)

static void respond(void *slot, const struct response *response)
{
    char head[24];
    char *end = head + sizeof head;
    char *start = memcpy(end - 2, "\r\n", 2);

    for (size_t length = response->body->len; start == end - 2 || length > 0; length /= 10)
        *--start = (char)('0' + length % 10);
    *--start = '$';
    append_text(response->body, "\r\n");
    reply_slot_fill(slot, response->status < 400 ? (struct slice){ start, end - start } : slice_of("-ERR "),
                    response->body);
}

static void run_command(struct pipeline *pipeline, struct api *api, const struct resp_command *command)
{
    struct tcp_client *client = pipeline_state(pipeline);
    struct error err;

    if (!tcp_client_check_signed_in(pipeline))
        return;
    if (tcp_client_only_listens(client)) {
        fail(&err, ERROR_INPUT, "a subscribed connection runs no commands: use another, or HELLO 3");
        tcp_client_refuse(pipeline, "ERR", &err);
        return;
    }
    struct request *request = request_new(api, respond, pipeline_reserve(pipeline));
    request->token = token_ref(client->token);
    if (request_bind_words(request, client->running, command->words, command->count))
        request_run(request);
    else
        request_fail(request);
}

static bool has_room(size_t waiting, const struct command *next, size_t length)
{
    return next->method == METHOD_GET ? waiting < WAITING_READS_MAX
                                      : waiting * length < WAITING_WRITE_BYTES_MAX;
}

static size_t consume(struct pipeline *pipeline, struct slice input, void *api)
{
    struct tcp_client *client = pipeline_state(pipeline);
    struct resp_command command;
    enum resp_status status =
        resp_parse(input, client->token != NULL ? COMMAND_MAX : COMMAND_MAX_BEFORE_AUTH, &command);

    if (status == RESP_BROKEN) {
        struct error err;

        fail(&err, ERROR_INPUT, "Protocol error: %s", command.problem);
        tcp_client_refuse(pipeline, "ERR", &err);
        pipeline_finish(pipeline);
    }
    if (status != RESP_COMPLETE)
        return 0;
    if (command.count == 0)
        return command.length;
    /* Commands take effect in order. A run of one command can overlap, and so share a commit. */
    const struct command *next = command_named(command.words[0]);
    bool overlaps =
        next != NULL && command_overlaps(next) && !command_writes_with(next, command.words, command.count);
    size_t waiting = pipeline_owed(pipeline);
    if (waiting > 0 && (next != client->running || !overlaps || !client->overlaps ||
                        !has_room(waiting, next, command.length)))
        return 0;
    client->running = next;
    client->overlaps = overlaps;
    if (next != NULL || !tcp_client_answer(pipeline, api, &command))
        run_command(pipeline, api, &command);
    return command.length;
}

static void closed(struct pipeline *pipeline, G_GNUC_UNUSED void *api)
{
    struct tcp_client *client = pipeline_state(pipeline);

    channels_clear(&client->channels);
    token_unref(client->token);
}

struct pipeline_server *tcp_front_start(struct api *api, struct evconnlistener *listener)
{
    static const struct pipeline_protocol protocol = { sizeof(struct tcp_client), consume, closed };

    return pipeline_server_new(listener, &protocol, api);
}
