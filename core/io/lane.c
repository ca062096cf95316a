#include "io/lane.h"

#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

struct lane {
    void (*done)(const struct transfer *transfer);
    GPtrArray *threads;
    GHashTable *transfers; /* all that were sent and are not yet done */
    GAsyncQueue *waiting;  /* the lane itself, as an item, stops a thread */
    GAsyncQueue *finished;
    int wake;
    struct event *wake_event;

    GMutex lock; /* for the two below */
    GHashTable *sockets;
    bool closing;
};

static curl_socket_t open_socket(void *context, G_GNUC_UNUSED curlsocktype purpose,
                                 struct curl_sockaddr *peer)
{
    struct lane *lane = context;
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&lane->lock);
    int opened = lane->closing ? -1 : socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);

    if (opened < 0)
        return CURL_SOCKET_BAD;
    g_hash_table_add(lane->sockets, GINT_TO_POINTER(opened));
    return opened;
}

static int close_socket(void *context, curl_socket_t socket)
{
    struct lane *lane = context;

    g_mutex_lock(&lane->lock);
    g_hash_table_remove(lane->sockets, GINT_TO_POINTER(socket));
    g_mutex_unlock(&lane->lock);
    return close(socket);
}

static void perform(struct lane *lane, struct transfer *transfer, CURL *curl)
{
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, lane);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETDATA, lane);
    transfer_perform(transfer, curl);
    curl_easy_reset(curl);
}

static void *run_thread(void *context)
{
    struct lane *lane = context;
    CURL *curl = curl_easy_init();

    for (void *item = NULL; (item = g_async_queue_pop(lane->waiting)) != lane;) {
        struct transfer *transfer = item;

        if (!transfer->abandoned)
            perform(lane, transfer, curl);
        g_async_queue_push(lane->finished, transfer);
        eventfd_write(lane->wake, 1);
    }
    curl_easy_cleanup(curl);
    return NULL;
}

static void collect(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct lane *lane = context;
    eventfd_t wakes = 0;

    eventfd_read(lane->wake, &wakes);
    for (int left = g_async_queue_length(lane->finished); left > 0; left--) {
        struct transfer *transfer = g_async_queue_pop(lane->finished);

        /* First, so that a transfer that `done` sends finds this one's thread free. */
        g_hash_table_steal(lane->transfers, transfer);
        if (!transfer->abandoned)
            lane->done(transfer);
        transfer_free(transfer);
    }
}

struct lane *lane_new(struct event_base *base, void (*done)(const struct transfer *transfer))
{
    int wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (wake < 0)
        return NULL;

    struct lane *lane = g_new0(struct lane, 1);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    lane->done = done;
    lane->threads = g_ptr_array_new();
    lane->transfers = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)transfer_free, NULL);
    lane->waiting = g_async_queue_new();
    lane->finished = g_async_queue_new();
    lane->sockets = g_hash_table_new(NULL, NULL);
    g_mutex_init(&lane->lock);
    lane->wake = wake;
    lane->wake_event = event_new(base, wake, EV_READ | EV_PERSIST, collect, lane);
    event_add(lane->wake_event, NULL);
    return lane;
}

/* libcurl would wait minutes for the answer to QUIT. This way it is still sent. */
static void stop_reading(struct lane *lane)
{
    GHashTableIter sockets;
    void *socket = NULL;

    g_mutex_lock(&lane->lock);
    lane->closing = true;
    for (g_hash_table_iter_init(&sockets, lane->sockets); g_hash_table_iter_next(&sockets, &socket, NULL);)
        shutdown(GPOINTER_TO_INT(socket), SHUT_RD);
    g_mutex_unlock(&lane->lock);
}

void lane_free(struct lane *lane)
{
    GHashTableIter transfers;
    void *transfer = NULL;

    g_hash_table_iter_init(&transfers, lane->transfers);
    while (g_hash_table_iter_next(&transfers, &transfer, NULL))
        ((struct transfer *)transfer)->abandoned = true;
    stop_reading(lane);
    for (guint i = 0; i < lane->threads->len; i++)
        g_async_queue_push(lane->waiting, lane);
    for (guint i = 0; i < lane->threads->len; i++)
        g_thread_join(lane->threads->pdata[i]);

    event_free(lane->wake_event);
    close(lane->wake);
    g_ptr_array_unref(lane->threads);
    g_hash_table_unref(lane->transfers);
    g_hash_table_unref(lane->sockets);
    g_async_queue_unref(lane->waiting);
    g_async_queue_unref(lane->finished);
    g_mutex_clear(&lane->lock);
    g_free(lane);
    curl_global_cleanup();
}

void lane_send(struct lane *lane, struct transfer *transfer, int threads_max)
{
    g_hash_table_add(lane->transfers, transfer);
    if (lane->threads->len < MIN(g_hash_table_size(lane->transfers), (guint)threads_max))
        g_ptr_array_add(lane->threads, g_thread_new("lane", run_thread, lane));
    g_async_queue_push(lane->waiting, transfer);
}
