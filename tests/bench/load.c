/* A closed-loop load generator for one server on loopback, in the Redis protocol or HTTP.
 *
 * It knows no commands. The requests come ready made in a file, each as its length, a line feed and its
 * bytes, so the work per request is one copy, one write and one read. Any reply that is not a success ends
 * the run. The result is one line of JSON. */
#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define INPUT_BYTES (1 << 20)
#define SILENCE_MS 60000

struct options {
    int port, pid, connections, pipeline, least_bytes, seed;
    double seconds;
    gboolean http, then_mget;
    char *requests, *auth;
};

struct request {
    const char *bytes;
    size_t length;
};

struct connection {
    int socket;
    int batch, awaited; /* requests sent together, and how many of them are unanswered */
    bool fetching;      /* the replies awaited are those of MGET */
    int64_t sent_at;
    GString *output;
    char *input; /* the start of a reply, between reads */
    size_t input_length;
};

struct load {
    struct options options;
    GArray *requests;
    GRand *random;
    size_t issued;
    int busy; /* connections that await replies */
    int64_t deadline;
    uint64_t reply_bytes;
    GArray *latencies; /* int64_t nanoseconds, one for each request */
    char *input;       /* shared, so that it stays in the cache */
};

#define die(...) (fprintf(stderr, "load: " __VA_ARGS__), fputc('\n', stderr), exit(1))

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;

    if (clock_gettime(clock, &now) != 0)
        die("cannot read a clock: %s", strerror(errno));
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Each parser returns the end of the reply at `c`, or NULL if more must arrive. */
static const char *skip_resp(const char *c, const char *end)
{
    const char *line_end = c < end ? memchr(c, '\n', end - c) : NULL;

    if (line_end == NULL)
        return NULL;
    long count = strtol(c + 1, NULL, 10);
    if (*c == '+' || *c == ':')
        return line_end + 1;
    if ((*c != '$' && *c != '*') || count < 0)
        die("the server answered %.*s", (int)MIN(line_end - c, 500), c);
    if (*c == '$')
        return end - line_end > count + 2 ? line_end + count + 3 : NULL;
    for (c = line_end + 1; c != NULL && count > 0; count--)
        c = skip_resp(c, end);
    return c;
}

static const char *skip_http(const char *c, const char *end)
{
    static const char name[] = "\r\nContent-Length:";
    const char *blank = memmem(c, end - c, "\r\n\r\n", 4);

    if (blank == NULL)
        return NULL;
    const char *header = memmem(c, blank - c, name, strlen(name));
    if (header == NULL || strncmp(c, "HTTP/1.1 20", 11) != 0)
        die("the server answered %.*s", (int)MIN(end - c, 1000), c);
    long length = strtol(header + strlen(name), NULL, 10);
    return end - blank >= length + 4 ? blank + 4 + length : NULL;
}

static void flush(struct connection *connection)
{
    GString *output = connection->output;

    if (send(connection->socket, output->str, output->len, MSG_NOSIGNAL) != (ssize_t)output->len)
        die("cannot send: %s", strerror(errno));
    g_string_truncate(output, 0);
}

/* With no time limit, each request goes once and in order. */
static const struct request *next_request(struct load *load, int64_t now)
{
    size_t count = load->requests->len;

    if (load->options.seconds > 0 ? now >= load->deadline : load->issued == count)
        return NULL;
    size_t index = load->options.seconds > 0 ? g_rand_int(load->random) % count : load->issued;
    load->issued++;
    return &g_array_index(load->requests, struct request, index);
}

static void send_requests(struct load *load, struct connection *connection, int64_t now)
{
    const struct request *request;

    while (connection->awaited < load->options.pipeline && (request = next_request(load, now)) != NULL) {
        g_string_append_len(connection->output, request->bytes, (gssize)request->length);
        connection->awaited++;
    }
    if (connection->awaited == 0) {
        load->busy--;
        return;
    }
    connection->batch = connection->awaited;
    connection->fetching = false;
    connection->sent_at = now;
    flush(connection);
}

/* An array of keys is already in the form of MGET's arguments. */
static void queue_mget(GString *output, const char *reply, const char *end)
{
    char *keys, head[48];
    long count = strtol(reply + 1, &keys, 10);

    g_string_append_len(output, head, snprintf(head, sizeof head, "*%ld\r\n$4\r\nMGET", count + 1));
    g_string_append_len(output, keys, end - keys);
}

static void receive(struct load *load, struct connection *connection)
{
    const struct options *options = &load->options;
    size_t kept = connection->input_length;
    bool ranging = options->then_mget && !connection->fetching;

    memcpy(load->input, connection->input, kept);
    ssize_t length = recv(connection->socket, load->input + kept, INPUT_BYTES - kept, 0);
    if (length <= 0)
        die("cannot receive: %s", length == 0 ? "the server hung up, or a reply is huge" : strerror(errno));

    int64_t now = nanoseconds(CLOCK_MONOTONIC), latency = now - connection->sent_at;
    const char *reply = load->input, *end = reply + kept + length, *next;
    for (; (next = options->http ? skip_http(reply, end) : skip_resp(reply, end)) != NULL; reply = next) {
        if (connection->awaited-- == 0)
            die("a reply came unasked");
        if (ranging) {
            queue_mget(connection->output, reply, next);
            continue;
        }
        if (next - reply < options->least_bytes)
            die("a reply has only %td bytes: %.*s", next - reply, (int)MIN(next - reply, 500), reply);
        load->reply_bytes += next - reply;
        g_array_append_val(load->latencies, latency);
    }
    connection->input_length = end - reply;
    memcpy(connection->input, reply, connection->input_length);

    if (connection->awaited > 0)
        return;
    if (ranging) {
        connection->fetching = true;
        connection->awaited = connection->batch;
        flush(connection);
    } else {
        send_requests(load, connection, now);
    }
}

static void connect_to_server(struct connection *connection, const struct options *options)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(options->port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    char reply[5];

    *connection = (struct connection){ .socket = socket(AF_INET, SOCK_STREAM, 0),
                                       .output = g_string_new(NULL),
                                       .input = g_malloc(INPUT_BYTES) };
    if (connect(connection->socket, (struct sockaddr *)&address, sizeof address) != 0 ||
        setsockopt(connection->socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) != 0)
        die("cannot connect to port %d: %s", options->port, strerror(errno));
    if (options->auth == NULL)
        return;
    g_string_printf(connection->output, "*2\r\n$4\r\nAUTH\r\n$%zu\r\n%s\r\n", strlen(options->auth),
                    options->auth);
    flush(connection);
    if (recv(connection->socket, reply, sizeof reply, MSG_WAITALL) != sizeof reply || reply[0] != '+')
        die("AUTH was refused");
}

static GArray *read_requests(const char *path)
{
    GArray *requests = g_array_new(false, false, sizeof(struct request));
    GError *error = NULL;
    char *text;
    size_t size;

    if (!g_file_get_contents(path, &text, &size, &error))
        die("%s", error->message);
    for (char *c = text; c < text + size;) {
        size_t length = strtoul(c, &c, 10);
        if (*c != '\n' || length == 0 || length >= (size_t)(text + size - c))
            die("%s is not a list of requests", path);
        struct request request = { c + 1, length };
        g_array_append_val(requests, request);
        c += 1 + length;
    }
    if (requests->len == 0)
        die("%s is empty", path);
    return requests;
}

static struct options read_options(int argc, char **argv)
{
    struct options o = { .connections = 50, .pipeline = 1 };
    const GOptionEntry entries[] = {
        { "port", 0, 0, G_OPTION_ARG_INT, &o.port, "The server's port on 127.0.0.1", "N" },
        { "pid", 0, 0, G_OPTION_ARG_INT, &o.pid, "The server's process, whose CPU time is measured", "N" },
        { "requests", 0, 0, G_OPTION_ARG_FILENAME, &o.requests, "The requests to draw from", "FILE" },
        { "seconds", 0, 0, G_OPTION_ARG_DOUBLE, &o.seconds, "Draw at random this long, not each once", "S" },
        { "seed", 0, 0, G_OPTION_ARG_INT, &o.seed, "For the draws", "N" },
        { "connections", 0, 0, G_OPTION_ARG_INT, &o.connections, "50 by default", "N" },
        { "pipeline", 0, 0, G_OPTION_ARG_INT, &o.pipeline, "Requests sent together; 1 by default", "N" },
        { "least-bytes", 0, 0, G_OPTION_ARG_INT, &o.least_bytes, "A shorter reply is a failure", "N" },
        { "http", 0, 0, G_OPTION_ARG_NONE, &o.http, "Replies are HTTP", NULL },
        { "auth", 0, 0, G_OPTION_ARG_STRING, &o.auth, "Send AUTH first", "SECRET" },
        { "then-mget", 0, 0, G_OPTION_ARG_NONE, &o.then_mget, "Each reply lists keys: fetch them too", NULL },
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    GError *error = NULL;

    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        die("%s", error->message);
    if (o.port <= 0 || o.pid <= 0 || o.requests == NULL || o.connections < 1 || o.pipeline < 1)
        die("--port, --pid and --requests are required, and counts must be positive");
    return o;
}

static int compare_latencies(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

static void run(struct load *load, struct connection *connections, int poller)
{
    struct epoll_event events[256];

    load->deadline = nanoseconds(CLOCK_MONOTONIC) + (int64_t)(load->options.seconds * 1e9);
    load->busy = load->options.connections;
    for (int i = 0; i < load->options.connections; i++)
        send_requests(load, &connections[i], nanoseconds(CLOCK_MONOTONIC));
    while (load->busy > 0) {
        int count = epoll_wait(poller, events, G_N_ELEMENTS(events), SILENCE_MS);
        if (count == 0)
            die("the server has been silent for %d s", SILENCE_MS / 1000);
        for (int i = 0; i < count; i++)
            receive(load, events[i].data.ptr);
    }
}

static double seconds_since(clockid_t clock, int64_t start)
{
    return (double)(nanoseconds(clock) - start) / 1e9;
}

/* CPU time is in microseconds a request, and the latency in milliseconds. */
static void print_figures(struct load *load, double wall, double server_cpu, double own_cpu)
{
    double count = load->latencies->len;

    if (count == 0)
        die("the run was too short for one request");
    g_array_sort(load->latencies, compare_latencies);
    int64_t p99 = g_array_index(load->latencies, int64_t, (size_t)(count * 0.99));
    printf("{\"rate\":%f,\"cpu\":%f,\"p99\":%f,\"bytes\":%f,\"serverBusy\":%f,\"generatorBusy\":%f}\n",
           count / wall, server_cpu * 1e6 / count, (double)p99 / 1e6, (double)load->reply_bytes / count,
           server_cpu / wall, own_cpu / wall);
}

int main(int argc, char **argv)
{
    struct options options = read_options(argc, argv);
    struct load load = { .options = options,
                         .requests = read_requests(options.requests),
                         .random = g_rand_new_with_seed(options.seed),
                         .latencies = g_array_sized_new(false, false, sizeof(int64_t), 1 << 22),
                         .input = g_malloc(INPUT_BYTES) };
    struct connection *connections = g_new(struct connection, options.connections);
    int poller = epoll_create1(0);
    clockid_t server_clock;

    if (clock_getcpuclockid(options.pid, &server_clock) != 0)
        die("cannot read the CPU time of process %d", options.pid);
    for (int i = 0; i < options.connections; i++) {
        struct epoll_event event = { .events = EPOLLIN, .data.ptr = &connections[i] };
        connect_to_server(&connections[i], &options);
        if (epoll_ctl(poller, EPOLL_CTL_ADD, connections[i].socket, &event) != 0)
            die("cannot poll: %s", strerror(errno));
    }

    int64_t wall = nanoseconds(CLOCK_MONOTONIC), server = nanoseconds(server_clock),
            own = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    run(&load, connections, poller);
    print_figures(&load, seconds_since(CLOCK_MONOTONIC, wall), seconds_since(server_clock, server),
                  seconds_since(CLOCK_PROCESS_CPUTIME_ID, own));
    for (int i = 0; i < options.connections; i++) {
        g_string_free(connections[i].output, true);
        g_free(connections[i].input);
    }
    g_free(connections);
    g_free(load.input);
    return 0;
}
