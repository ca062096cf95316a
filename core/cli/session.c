#include "cli/session.h"

#include "api/request.h"
#include "base/json.h"
#include "io/listener.h"
#include "io/resp.h"
#include "server/server.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

struct session {
    struct api *api;
    struct event_base *base;
    FILE *server; /* NULL if the store is open in this process */
};

/* What came back, and whether it is a refusal. */
struct outcome {
    GString *body;
    bool refused;
};

static bool send_words(FILE *server, const char *const *words)
{
    g_autoptr(GString) out = g_string_new(NULL);

    g_string_printf(out, "*%u\r\n", g_strv_length((char **)words));
    for (; *words != NULL; words++)
        resp_write_bulk(out, slice_of(*words));
    return send(fileno(server), out->str, out->len, 0) == (ssize_t)out->len;
}

static struct outcome call_server(FILE *server, const char *const *words)
{
    g_autofree char *line = NULL;
    size_t size = 0;

    if (!send_words(server, words) || getline(&line, &size, server) < 0)
        return (struct outcome){ 0 };
    if (line[0] != '$')
        return (struct outcome){ g_string_new(strchr(line, '{') ?: "{}"), line[0] != '+' };
    GString *body = g_string_set_size(g_string_new(NULL), strtoul(line + 1, NULL, 10) + strlen("\r\n"));
    if (fread(body->str, 1, body->len, server) != body->len)
        g_string_free(g_steal_pointer(&body), TRUE);
    return (struct outcome){ body, false };
}

static void keep_response(void *context, const struct response *response)
{
    *(struct outcome *)context = (struct outcome){ response->body, response->status >= 400 };
}

static struct outcome call_here(struct session *session, const char *const *words)
{
    struct api *api = session->api;
    struct outcome outcome = { 0 };
    struct request *request = request_new(api, keep_response, &outcome);
    size_t count = g_strv_length((char **)words);
    struct slice *slices = arena_new(&request->arena, struct slice, count);

    for (size_t i = 0; i < count; i++)
        slices[i] = slice_of(words[i]);
    request->token = token_verify(&api->tokens, api->credentials.secret, &request->err);
    if (request_bind_words(request, command_named(slices[0]), slices, count))
        request_run(request);
    else
        request_fail(request);
    while (!api_is_idle(api))
        event_base_loop(session->base, EVLOOP_ONCE);
    return outcome;
}

json_t *session_call(struct session *session, const char *const *words, struct error *err)
{
    struct outcome outcome =
        session->server != NULL ? call_server(session->server, words) : call_here(session, words);
    g_autoptr(GString) body = outcome.body;
    json_auto_t *reply = body != NULL ? json_read_own((struct slice){ body->str, body->len }) : NULL;

    if (reply != NULL && !outcome.refused)
        return json_incref(reply);
    fail(err, ERROR_UNAVAILABLE, "%s",
         json_string_value(json_object_get(reply, "detail")) ?: "the connection to the server was lost");
    return NULL;
}

static FILE *connect_to(const char *address, struct error *err)
{
    struct addrinfo *resolved = address_resolve(address, err);

    if (resolved == NULL)
        return NULL;
    int descriptor = socket(resolved->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool connected = descriptor >= 0 && connect(descriptor, resolved->ai_addr, resolved->ai_addrlen) == 0;
    if (!connected)
        fail(err, ERROR_UNAVAILABLE, "cannot reach the server at %s: %s", address, g_strerror(errno));
    if (!connected && descriptor >= 0)
        close(descriptor);
    freeaddrinfo(resolved);
    return connected ? fdopen(descriptor, "r") : NULL;
}

/* The lock comes first: after a crash the address is stale, and the secret must not go to whoever has it now.
 */
static bool reach_server(struct session *session, struct error *err)
{
    struct api *api = session->api;
    g_autofree char *path = g_build_filename(api->data_folder, ADDRESS_FILE, NULL);
    g_autofree char *address = NULL;

    if (!store_is_in_use(api->data_folder))
        return fail(err, ERROR_UNAVAILABLE, "no server is running on %s; pass the server's folder as --data",
                    api->data_folder);
    if (!g_file_get_contents(path, &address, NULL, NULL))
        return fail(err, ERROR_CONFLICT, "%s is in use by a freshet process that is not serving; wait for it",
                    api->data_folder);
    if (!credentials_load(&api->credentials, api->data_folder, false, err) ||
        (session->server = connect_to(address, err)) == NULL)
        return false;
    json_auto_t *reply =
        session_call(session, (const char *[]){ "AUTH", api->credentials.secret, NULL }, err);
    return reply != NULL ||
           fail(err, ERROR_CREDENTIALS,
                "the server at %s refused the secret: set FRESHET_SECRET as it has it", address);
}

static struct session *start(const char *data, const char *config, bool may_open, struct error *err)
{
    struct session *session = g_new0(struct session, 1);

    session->base = server_new_loop();
    session->api = api_new(config, err);
    if (session->api != NULL) {
        api_choose_folder(session->api, data);
        if (may_open && !store_is_in_use(session->api->data_folder)
                ? api_open(session->api, session->base, err)
                : reach_server(session, err))
            return session;
    }
    session_close(session);
    return NULL;
}

struct session *session_open(const char *data, const char *config, struct error *err)
{
    return start(data, config, true, err);
}

struct session *session_connect(const char *data, const char *config, struct error *err)
{
    return start(data, config, false, err);
}

void session_close(struct session *session)
{
    if (session == NULL)
        return;
    if (session->server != NULL)
        fclose(session->server);
    api_free(session->api);
    event_base_free(session->base);
    g_free(session);
}
