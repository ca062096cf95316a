#include "io/listener.h"

#include "base/log.h"

#include <errno.h>
#include <event2/event.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <string.h>

#define BACKLOG 4096
#define PAUSE_MICROSECONDS 200000

struct addrinfo *address_resolve(const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');
    struct addrinfo *found = NULL;

    if (colon == NULL || colon == address ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, 65535, NULL, NULL)) {
        fail(err, ERROR_INPUT, "\"%s\" is not an address: write HOST:PORT, such as 127.0.0.1:7380", address);
        return NULL;
    }
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(address + bracketed, colon - address - (bracketed ? 2 : 0));
    int status = getaddrinfo(host, colon + 1, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (status != 0)
        fail(err, ERROR_INPUT, "cannot resolve %s: %s", address, gai_strerror(status));
    return status == 0 ? found : NULL;
}

static void resume(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *listener)
{
    evconnlistener_enable(listener);
}

/* The callback's argument belongs to evhttp, so the pause is a free-standing timer. */
static void pause_accepting(struct evconnlistener *listener, G_GNUC_UNUSED void *context)
{
    log_line(LOG_WARNING, "cannot accept a connection: %s", g_strerror(errno));
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener,
                    &(struct timeval){ .tv_usec = PAUSE_MICROSECONDS });
}

struct evconnlistener *listener_open(struct event_base *base, const char *address, struct error *err)
{
    struct addrinfo *resolved = address_resolve(address, err);

    if (resolved == NULL)
        return NULL;
    struct evconnlistener *listener = evconnlistener_new_bind(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, BACKLOG,
        resolved->ai_addr, (int)resolved->ai_addrlen);
    if (listener == NULL) {
        fail(err, ERROR_UNAVAILABLE, "cannot listen on %s: %s", address, g_strerror(errno));
    } else {
        setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
        evconnlistener_set_error_cb(listener, pause_accepting);
    }
    freeaddrinfo(resolved);
    return listener;
}

void listener_stop(struct evconnlistener *listener)
{
    evconnlistener_set_cb(listener, NULL, NULL);
    evconnlistener_disable(listener);
    shutdown(evconnlistener_get_fd(listener), SHUT_RD);
}

char *listener_address(struct evconnlistener *listener)
{
    struct sockaddr_storage address = { 0 };
    socklen_t length = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";

    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
