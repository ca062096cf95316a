/* The floors: servers that do no work, and answer every request with the same bytes.
 *
 *   bare socket FILE   plain reads and writes on libevent; FILE is one reply in the Redis protocol
 *   bare evhttp FILE   evhttp; FILE is one HTTP response, whose headers and body it repeats
 *
 * Each listens on a free loopback port, and prints it. */
#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <glib.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

struct reply {
    GPtrArray *headers; /* name, value, name, value... */
    char *body;
    size_t length;
};

struct client {
    struct event *event;
    const struct reply *reply;
};

/* A request is counted by the * that opens it; the benchmark's feed names hold none. */
static void on_readable(evutil_socket_t socket, short what G_GNUC_UNUSED, void *data)
{
    struct client *client = data;
    struct iovec replies[IOV_MAX];
    char input[4 * IOV_MAX];
    ssize_t length = read(socket, input, sizeof input);
    int count = 0;

    for (char *c = input; length > 0 && count < IOV_MAX && (c = memchr(c, '*', input + length - c)); c++)
        replies[count++] = (struct iovec){ client->reply->body, client->reply->length };
    if (length > 0 && writev(socket, replies, count) == (ssize_t)(count * client->reply->length))
        return;
    event_free(client->event);
    close(socket);
    g_free(client);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t socket,
                      struct sockaddr *address G_GNUC_UNUSED, int length G_GNUC_UNUSED, void *reply)
{
    struct client *client = g_new(struct client, 1);

    client->reply = reply;
    client->event =
        event_new(evconnlistener_get_base(listener), socket, EV_READ | EV_PERSIST, on_readable, client);
    event_add(client->event, NULL);
}

static void on_request(struct evhttp_request *request, void *data)
{
    const struct reply *reply = data;

    for (unsigned i = 0; i < reply->headers->len; i += 2)
        evhttp_add_header(evhttp_request_get_output_headers(request), reply->headers->pdata[i],
                          reply->headers->pdata[i + 1]);
    evbuffer_add_reference(evhttp_request_get_output_buffer(request), reply->body, reply->length, NULL, NULL);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

/* Moves the head of a response out of the body, less the headers that evhttp adds itself. */
static bool take_headers(struct reply *reply)
{
    char *blank = strstr(reply->body, "\r\n\r\n"), *rest;

    if (blank == NULL)
        return false;
    *blank = '\0';
    strtok_r(reply->body, "\r\n", &rest);
    for (char *line; (line = strtok_r(NULL, "\r\n", &rest)) != NULL;) {
        const char *name = strsep(&line, ":");
        if (line == NULL || strcmp(name, "Date") == 0 || strcmp(name, "Content-Length") == 0)
            continue;
        g_ptr_array_add(reply->headers, (char *)name);
        g_ptr_array_add(reply->headers, g_strchug(line));
    }
    reply->length -= blank + 4 - reply->body;
    reply->body = blank + 4;
    return true;
}

int main(int argc, char **argv)
{
    struct reply reply = { .headers = g_ptr_array_new() };
    bool http = argc == 3 && strcmp(argv[1], "evhttp") == 0;

    if (argc != 3 || (!http && strcmp(argv[1], "socket") != 0) ||
        !g_file_get_contents(argv[2], &reply.body, &reply.length, NULL) || (http && !take_headers(&reply))) {
        fputs("usage: bare socket|evhttp FILE, where FILE holds one whole reply\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);

    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
    struct event_base *base = event_base_new_with_config(config);
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    struct evconnlistener *listener = evconnlistener_new_bind(
        base, http ? NULL : on_accept, &reply, http ? 0 : LEV_OPT_LEAVE_SOCKETS_BLOCKING, SOMAXCONN,
        (struct sockaddr *)&address, sizeof address);
    int socket = listener != NULL ? evconnlistener_get_fd(listener) : -1;

    if (evutil_make_socket_nonblocking(socket) != 0 ||
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) != 0 ||
        getsockname(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) != 0) {
        perror("bare: cannot listen");
        return 1;
    }
    if (http) {
        struct evhttp *server = evhttp_new(base);
        evhttp_set_gencb(server, on_request, &reply);
        evhttp_bind_listener(server, listener);
    }
    printf("bare: ready port=%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return event_base_dispatch(base);
}
