#include "server/tcp_client.h"

#include "server/tcp_subscriber.h"

struct call {
    struct pipeline *pipeline;
    struct tcp_client *client;
    struct api *api;
    const struct slice *words;
    size_t count;
};

static bool is_word(struct slice word, const char *name)
{
    return word.length == strlen(name) && strncasecmp(word.bytes, name, word.length) == 0;
}

static void send_reply(struct pipeline *pipeline, const char *head, GString *body)
{
    reply_slot_fill(pipeline_reserve(pipeline), slice_of(head), body);
}

static void send_bulk(const struct call *call, struct slice text)
{
    GString *reply = g_string_new(NULL);

    resp_write_bulk(reply, text);
    send_reply(call->pipeline, "", reply);
}

void tcp_client_refuse(struct pipeline *pipeline, const char *code, const struct error *err)
{
    g_autofree char *head = g_strdup_printf("-%s ", code);

    send_reply(pipeline, head, g_string_append(error_response(err, g_get_monotonic_time()).body, "\r\n"));
}

bool tcp_client_check_signed_in(struct pipeline *pipeline)
{
    struct error err;

    if (((struct tcp_client *)pipeline_state(pipeline))->token != NULL)
        return true;
    fail(&err, ERROR_CREDENTIALS, "no credentials: send AUTH with a token or the secret");
    tcp_client_refuse(pipeline, "NOAUTH", &err);
    return false;
}

static void say_ok(const struct call *call)
{
    send_reply(call->pipeline, "+OK\r\n", g_string_new(NULL));
}

static void say_nothing(const struct call *call)
{
    send_reply(call->pipeline, "*0\r\n", g_string_new(NULL));
}

/* A failed attempt leaves the connection signed out. */
static bool sign_in(const struct call *call, struct slice password)
{
    g_autofree char *text = g_strndup(password.bytes, password.length);
    struct error err;

    token_unref(call->client->token);
    call->client->token = token_verify(&call->api->tokens, text, &err);
    if (call->client->token != NULL &&
        token_is_current(call->client->token, clock_now(&call->api->engine->clock), &err))
        return true;
    token_unref(g_steal_pointer(&call->client->token));
    tcp_client_refuse(call->pipeline, "WRONGPASS", &err);
    return false;
}

/* A user name before the password is ignored. */
static void auth(const struct call *call)
{
    if (sign_in(call, call->words[call->count - 1]))
        say_ok(call);
}

/* Versions 2 and 3 spell bulk strings and errors alike, so only this reply and pushes differ. */
static void hello(const struct call *call)
{
    bool third = call->count > 1 ? slice_is(call->words[1], "3") : call->client->speaks_resp3;
    struct error err;

    if (call->count > 1 && !third && !slice_is(call->words[1], "2")) {
        fail(&err, ERROR_INPUT, "the protocol version must be 2 or 3");
        tcp_client_refuse(call->pipeline, "NOPROTO", &err);
        return;
    }
    for (size_t i = 2; i + 2 < call->count; i++)
        if (is_word(call->words[i], "auth") && !sign_in(call, call->words[i + 2]))
            return;
    call->client->speaks_resp3 = third;
    GString *reply = g_string_new(NULL);
    static const char *const words[] = { "server", "freshet",    "version", FRESHET_VERSION,
                                         "mode",   "standalone", "proto" };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        resp_write_bulk(reply, slice_of(words[i]));
    send_reply(call->pipeline, third ? "%4\r\n" : "*8\r\n",
               g_string_append(reply, third ? ":3\r\n" : ":2\r\n"));
}

static void echo(const struct call *call)
{
    send_bulk(call, call->words[1]);
}

static void ping(const struct call *call)
{
    if (tcp_client_only_listens(call->client)) {
        GString *reply = g_string_new(NULL);

        resp_write_bulk(reply, call->count > 1 ? call->words[1] : slice_of(""));
        send_reply(call->pipeline, "*2\r\n$4\r\npong\r\n", reply);
    } else if (call->count > 1) {
        echo(call);
    } else {
        send_reply(call->pipeline, "+PONG\r\n", g_string_new(NULL));
    }
}

static void subscribe(const struct call *call)
{
    tcp_subscribe(call->pipeline, call->api, call->words + 1, call->count - 1);
}

static void unsubscribe(const struct call *call)
{
    tcp_unsubscribe(call->pipeline, call->words + 1, call->count - 1);
}

static void quit(const struct call *call)
{
    channels_clear(&call->client->channels);
    say_ok(call);
    pipeline_finish(call->pipeline);
}

static void info(const struct call *call)
{
    send_bulk(call,
              slice_of("# Server\r\nfreshet_version:" FRESHET_VERSION "\r\n# Persistence\r\nloading:0\r\n"));
}

bool tcp_client_answer(struct pipeline *pipeline, struct api *api, const struct resp_command *command)
{
    static const struct {
        const char *name;
        size_t least_words;
        void (*answer)(const struct call *call);
    } answers[] = {
        { "auth", 2, auth },           { "hello", 1, hello },         { "ping", 1, ping },
        { "echo", 2, echo },           { "quit", 1, quit },           { "info", 1, info },
        { "command", 1, say_nothing }, { "config", 1, say_nothing },  { "select", 2, say_ok },
        { "client", 2, say_ok },       { "subscribe", 2, subscribe }, { "unsubscribe", 1, unsubscribe },
    };
    struct call call = { pipeline, pipeline_state(pipeline), api, command->words, command->count };
    struct error err;

    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        if (!is_word(command->words[0], answers[i].name))
            continue;
        if (command->count >= answers[i].least_words) {
            answers[i].answer(&call);
        } else {
            fail(&err, ERROR_INPUT, "%s needs an argument", answers[i].name);
            tcp_client_refuse(pipeline, "ERR", &err);
        }
        return true;
    }
    return false;
}
