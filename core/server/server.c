#include "server/server.h"

#include "api/live.h"
#include "api/privacy.h"
#include "base/log.h"
#include "io/listener.h"
#include "notify/worker.h"
#include "server/http_front.h"
#include "server/tcp_front.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#define DEFAULT_HTTP "127.0.0.1:7380"
#define DEFAULT_TCP "127.0.0.1:7379"

/* How long a stopping server waits for clients to take their replies, and for messages to be sent. */
#define DRAIN_TIME (5 * SECOND)
#define DRAIN_CHECK_MICROSECONDS 2000

struct server {
    struct api *api;
    struct event_base *base;
    struct evconnlistener *http_listener;
    struct evconnlistener *tcp_listener;
    struct http_front http;
    struct pipeline_server *tcp;
};

struct event_base *server_new_loop(void)
{
    struct event_config *settings = event_config_new();

    /* evhttp turns reading and writing on and off around each reply; the changelist folds those calls. */
    event_config_set_flag(settings, EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST | EVENT_BASE_FLAG_NOLOCK);
    struct event_base *base = event_base_new_with_config(settings);
    event_config_free(settings);
    return base;
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool start_listening(struct server *server, const struct server_options *options, struct error *err)
{
    const struct config *config = server->api->engine->config;

    server->http_listener = listener_open(server->base, options->http ?: config->http ?: DEFAULT_HTTP, err);
    if (server->http_listener == NULL)
        return false;
    server->tcp_listener = listener_open(server->base, options->tcp ?: config->tcp ?: DEFAULT_TCP, err);
    if (server->tcp_listener == NULL) {
        evconnlistener_free(server->http_listener);
        return false;
    }
    server->api->live = live_new(server->api);
    http_front_start(&server->http, server->api, server->http_listener);
    server->tcp = tcp_front_start(server->api, server->tcp_listener);
    return true;
}

static void on_stop_signal(G_GNUC_UNUSED evutil_socket_t number, G_GNUC_UNUSED short what, void *base)
{
    event_base_loopbreak(base);
}

/* Work in the store is always waited for; slow clients only for a while. */
static void drain(struct server *server)
{
    int64_t deadline = g_get_monotonic_time() + DRAIN_TIME;

    log_line(LOG_INFO, "stopping");
    listener_stop(server->http_listener);
    listener_stop(server->tcp_listener);
    server->http.draining = true;
    http_server_drain(server->http.server);
    faye_stop(server->http.faye);
    live_stop(server->api->live);
    worker_stop(server->api->worker);
    pipeline_server_drain(server->tcp);
    do {
        event_base_loopexit(server->base, &(struct timeval){ .tv_usec = DRAIN_CHECK_MICROSECONDS });
        event_base_dispatch(server->base);
    } while (!api_is_idle(server->api) || http_server_has_streams(server->http.server) ||
             (g_get_monotonic_time() < deadline &&
              !(worker_is_idle(server->api->worker) && http_server_is_flushed(server->http.server) &&
                pipeline_server_is_empty(server->tcp))));
}

static void serve(struct server *server, const struct server_options *options)
{
    g_autofree char *http = listener_address(server->http_listener);
    g_autofree char *tcp = listener_address(server->tcp_listener);
    g_autofree char *address_path = g_build_filename(server->api->data_folder, ADDRESS_FILE, NULL);
    g_autoptr(GError) problem = NULL;
    struct event *signals[] = { evsignal_new(server->base, SIGTERM, on_stop_signal, server->base),
                                evsignal_new(server->base, SIGINT, on_stop_signal, server->base) };

    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        event_add(signals[i], NULL);
    if (!g_file_set_contents(address_path, tcp, -1, &problem))
        log_line(LOG_WARNING, "the command line will not find this server: %s", problem->message);
    server->api->worker = worker_new(server->api->engine, true);
    privacy_resume(server->api);
    options->ready(server->api, http, tcp);
    event_base_dispatch(server->base);
    g_unlink(address_path);
    drain(server);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        event_free(signals[i]);
}

bool server_run(struct api *api, struct event_base *base, const struct server_options *options,
                struct error *err)
{
    struct server server = { .api = api, .base = base };

    raise_descriptor_limit();
    if (!api_open(api, base, err) || !start_listening(&server, options, err))
        return false;
    serve(&server, options);
    pipeline_server_free(server.tcp);
    http_server_free(server.http.server);
    faye_free(server.http.faye);
    live_free(g_steal_pointer(&api->live));
    return true;
}
