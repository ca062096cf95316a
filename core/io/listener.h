/* Listening sockets. */
#pragma once

#include "base/error.h"

#include <event2/listener.h>
#include <netdb.h>

/* Resolves HOST:PORT or [HOST]:PORT. The caller frees the result with freeaddrinfo. */
struct addrinfo *address_resolve(const char *address, struct error *err);

/* Its connections have Nagle's algorithm off. Out of descriptors, it pauses rather than spins. */
struct evconnlistener *listener_open(struct event_base *base, const char *address, struct error *err);

/* Refuses further connections. Free the listener only once its loop has ended, as a pause may be pending. */
void listener_stop(struct evconnlistener *listener);

/* The address that it is bound to, as HOST:PORT. The caller frees it. */
char *listener_address(struct evconnlistener *listener);
