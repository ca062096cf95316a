#include "cli/session.h"

#include "api/call.h"
#include "base/json.h"
#include "io/listener.h"
#include "io/resp.h"
#include "server/server.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

struct session {
    FILE *server; /* or else the store is open in this process, with the next two */
    struct api *api;
    struct event_base *base;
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

static struct outcome call_here(struct api *api, const char *const *words)
{
    struct response response = api_call_and_wait(api, api->credentials.secret, words);

    return (struct outcome){ response.body, response.status >= 400 };
}

json_t *session_call(struct session *session, const char *const *words, struct error *err)
{
    struct outcome outcome =
        session->server != NULL ? call_server(session->server, words) : call_here(session->api, words);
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
static bool reach_server(struct session *session, const char *folder, struct error *err)
{
    __attribute__((cleanup(credentials_clear))) struct credentials credentials = { 0 };
    g_autofree char *path = g_build_filename(folder, ADDRESS_FILE, NULL);
    g_autofree char *address = NULL;

    if (!store_is_in_use(folder))
        return fail(err, ERROR_UNAVAILABLE, "no server is running on %s; pass the server's folder as --data",
                    folder);
    if (!g_file_get_contents(path, &address, NULL, NULL))
        return fail(err, ERROR_CONFLICT, "%s is in use by a freshet process that is not serving; wait for it",
                    folder);
    if (!credentials_load(&credentials, folder, false, err) ||
        (session->server = connect_to(address, err)) == NULL)
        return false;
    json_auto_t *reply = session_call(session, (const char *[]){ "AUTH", credentials.secret, NULL }, err);
    return reply != NULL ||
           fail(err, ERROR_CREDENTIALS,
                "the server at %s refused the secret: set FRESHET_SECRET as it has it", address);
}

static bool open_here(struct session *session, const char *folder, const char *config, struct error *err)
{
    session->base = server_new_loop();
    session->api = api_new(config, err);
    if (session->api == NULL)
        return false;
    api_choose_folder(session->api, folder);
    return api_open(session->api, session->base, err);
}

static struct session *start(const char *data, const char *config, bool may_open, struct error *err)
{
    g_autofree char *folder = api_find_folder(data, config, err);
    struct session *session = g_new0(struct session, 1);

    if (folder != NULL && (may_open && !store_is_in_use(folder) ? open_here(session, folder, config, err)
                                                                : reach_server(session, folder, err)))
        return session;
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
    g_clear_pointer(&session->base, event_base_free);
    g_free(session);
}
