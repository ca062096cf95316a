#include "store/store.h"

#include "store/schema.h"
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>

/* More than there are cores to spare, so that a few huge reads leave room for the rest. */
#define READER_COUNT 4

#define LOCK_FILE "lock"

struct reader {
    struct store *store;
    struct db db;
    GThread *thread;
};

struct observer {
    void (*hear)(void *context, const struct change *change);
    void *context;
};

struct store {
    int lock;
    callback_runner *run_callback;
    struct store_facts facts;
    struct db writer_db;
    struct db loop_db;
    struct writer *writer;
    struct reader readers[READER_COUNT];
    GAsyncQueue *jobs; /* the store itself means stop */

    /* From the threads to the loop. */
    GAsyncQueue *commits;
    GAsyncQueue *finished_jobs;
    int wake;

    GArray *observers;
    size_t writes_in_flight;
    GQueue jobs_in_flight; /* oldest first */
    GQueue ahead;          /* finished jobs whose snapshot has changes that the loop has not heard of */
    GQueue tail;           /* the changes that a job in flight may need to replay */
};

static void hand_to_loop(struct store *store, GAsyncQueue *queue, void *item)
{
    g_async_queue_push(queue, item);
    eventfd_write(store->wake, 1);
}

static void hand_over_commit(void *context, struct change *changes)
{
    struct store *store = context;

    hand_to_loop(store, store->commits, changes);
}

static void run_job(struct db *db, struct read_job *job)
{
    db_run(db, "BEGIN");
    job->snapshot = db_integer(db, "SELECT change FROM meta");
    db->queries = 0;
    job->run(job, db);
    job->queries = db->queries;
    db_run(db, "COMMIT");
    job->failure = db_failed(db) ? g_memdup2(&db->failure, sizeof db->failure) : NULL;
    db_recover(db);
    g_assert(sqlite3_txn_state(db->connection, NULL) == SQLITE_TXN_NONE);
}

static void *run_reader(void *context)
{
    struct reader *reader = context;
    struct store *store = reader->store;

    for (void *job = NULL; (job = g_async_queue_pop(store->jobs)) != store;) {
        run_job(&reader->db, job);
        hand_to_loop(store, store->finished_jobs, job);
    }
    return NULL;
}

/* A separate file, because closing any descriptor of the database would drop SQLite's own locks. */
static bool lock_folder(struct store *store, const char *folder, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, LOCK_FILE, NULL);

    if (g_mkdir_with_parents(folder, 0700) == 0)
        store->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock >= 0 && flock(store->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return fail(err, ERROR_CONFLICT, "the data folder %s is already in use by another freshet process",
                    folder);
    return fail(err, ERROR_UNAVAILABLE, "cannot use the data folder %s: %s", folder, g_strerror(errno));
}

bool store_is_in_use(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, LOCK_FILE, NULL);
    int lock = open(path, O_RDONLY | O_CLOEXEC);

    if (lock < 0)
        return false;
    bool held = flock(lock, LOCK_SH | LOCK_NB) != 0;
    close(lock);
    return held;
}

static bool read_facts(struct store *store, const char *path, struct error *err)
{
    struct store_facts *facts = &store->facts;
    scoped_query query = db_query(&store->writer_db, "SELECT change, clock, id_key FROM meta");

    if (!query_next(&query))
        return fail(err, ERROR_UNAVAILABLE, "%s is damaged: its meta row cannot be read", path);
    facts->last_change = query_int(&query, 0);
    facts->last_time = query_int(&query, 1);
    struct slice hex = query_slice(&query, 2);
    sodium_hex2bin(facts->id_key, sizeof facts->id_key, hex.bytes, hex.length, NULL, NULL, NULL);
    return true;
}

static bool open_connections(struct store *store, const char *folder, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, STORE_FILE, NULL);

    if (!db_open(&store->writer_db, path, true, err) || !schema_prepare(&store->writer_db, path, err) ||
        !read_facts(store, path, err) || !db_open(&store->loop_db, path, false, err))
        return false;
    for (size_t i = 0; i < READER_COUNT; i++)
        if (!db_open(&store->readers[i].db, path, false, err))
            return false;
    return true;
}

struct store *store_open(const char *folder, struct error *err)
{
    struct store *store = g_new0(struct store, 1);

    /* Otherwise every allocation of every thread takes one lock. Does nothing after the first store. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    store->lock = -1;
    store->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    store->jobs = g_async_queue_new();
    store->commits = g_async_queue_new();
    store->finished_jobs = g_async_queue_new();
    store->observers = g_array_new(FALSE, FALSE, sizeof(struct observer));
    if (!lock_folder(store, folder, err) || !open_connections(store, folder, err)) {
        store_close(store);
        return NULL;
    }
    store->writer = writer_start(&store->writer_db, store->facts.last_change, hand_over_commit, store);
    for (size_t i = 0; i < READER_COUNT; i++) {
        store->readers[i].store = store;
        store->readers[i].thread = g_thread_new("reader", run_reader, &store->readers[i]);
    }
    return store;
}

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    for (size_t i = 0; i < READER_COUNT; i++)
        g_async_queue_push(store->jobs, store);
    for (size_t i = 0; i < READER_COUNT; i++) {
        if (store->readers[i].thread != NULL)
            g_thread_join(store->readers[i].thread);
        db_close(&store->readers[i].db);
    }
    db_close(&store->loop_db);
    writer_stop(store->writer);
    /* Last, so that it can fold the WAL into the database. */
    db_close(&store->writer_db);
    g_async_queue_unref(store->jobs);
    g_async_queue_unref(store->commits);
    g_async_queue_unref(store->finished_jobs);
    g_array_unref(store->observers);
    close(store->wake);
    if (store->lock >= 0)
        close(store->lock);
    g_free(store);
}

static void call_change_done(void *subject)
{
    struct change *change = subject;

    change->done(change, change->context);
}

static void call_job_done(void *subject)
{
    struct read_job *job = subject;

    job->done(job);
}

static void run_callback(const struct store *store, void (*callback)(void *subject), void *subject)
{
    if (store->run_callback != NULL)
        store->run_callback(callback, subject);
    else
        callback(subject);
}

static void finish_change(struct store *store, struct change *change)
{
    bool accepted = change->ops != NULL && change->refusal.kind == ERROR_NONE;

    store->writes_in_flight--;
    if (accepted) {
        store->facts.last_change = change->number;
        store->facts.rows_written += change->rows_written;
        for (guint i = 0; i < store->observers->len; i++) {
            const struct observer *observer = &g_array_index(store->observers, struct observer, i);

            observer->hear(observer->context, change);
        }
    }
    if (change->done != NULL)
        run_callback(store, call_change_done, change);
    if (accepted && store->jobs_in_flight.length > 0)
        g_queue_push_tail(&store->tail, change);
    else
        change_free(change);
}

static void finish_job(struct store *store, struct read_job *job)
{
    G_GNUC_UNUSED g_autofree const struct error *failure = job->failure;

    g_queue_unlink(&store->jobs_in_flight, &job->in_flight);
    store->facts.queries += job->queries;
    run_callback(store, call_job_done, job);
}

static void trim_tail(struct store *store)
{
    const struct read_job *oldest = g_queue_peek_head(&store->jobs_in_flight);
    const struct change *change = NULL;

    while ((change = g_queue_peek_head(&store->tail)) != NULL &&
           (oldest == NULL || change->number <= oldest->submitted_after))
        change_free(g_queue_pop_head(&store->tail));
}

void store_poll(struct store *store)
{
    eventfd_t wakes = 0;

    /* Only what is there now: callbacks submit more, and the sockets must get their turn. */
    eventfd_read(store->wake, &wakes);
    for (int left = g_async_queue_length(store->finished_jobs); left > 0; left--)
        g_queue_push_tail(&store->ahead, g_async_queue_pop(store->finished_jobs));
    for (int left = g_async_queue_length(store->commits); left > 0; left--) {
        for (struct change *change = g_async_queue_pop(store->commits), *next = NULL; change != NULL;
             change = next) {
            next = change->next;
            finish_change(store, change);
        }
    }
    for (guint left = store->ahead.length; left > 0; left--) {
        struct read_job *job = g_queue_pop_head(&store->ahead);

        if (job->snapshot > store->facts.last_change)
            g_queue_push_tail(&store->ahead, job);
        else
            finish_job(store, job);
    }
    trim_tail(store);
}

int store_descriptor(const struct store *store)
{
    return store->wake;
}

bool store_is_idle(const struct store *store)
{
    return store->writes_in_flight == 0 && store->jobs_in_flight.length == 0;
}

void store_observe(struct store *store, void (*observer)(void *context, const struct change *change),
                   void *context)
{
    g_array_append_vals(store->observers, &(struct observer){ observer, context }, 1);
}

void store_write(struct store *store, struct change *change,
                 void (*done)(struct change *change, void *context), void *context)
{
    change->done = done;
    change->context = context;
    store->writes_in_flight++;
    writer_submit(store->writer, change);
}

void store_read(struct store *store, struct read_job *job)
{
    job->submitted_after = store->facts.last_change;
    job->in_flight = (GList){ .data = job };
    g_queue_push_tail_link(&store->jobs_in_flight, &job->in_flight);
    g_async_queue_push(store->jobs, job);
}

void store_replay(const struct store *store, const struct read_job *job, event_handler *handler,
                  void *context)
{
    const GList *first = NULL;

    for (const GList *link = store->tail.tail;
         link != NULL && ((const struct change *)link->data)->number > job->snapshot; link = link->prev)
        first = link;
    for (; first != NULL; first = first->next)
        for (const struct change_event *event = ((const struct change *)first->data)->events; event != NULL;
             event = event->next)
            handler(context, event);
}

void store_run_callbacks_with(struct store *store, callback_runner *runner)
{
    store->run_callback = runner;
}

struct db *store_loop_db(struct store *store)
{
    db_recover(&store->loop_db);
    return &store->loop_db;
}

const struct store_facts *store_facts(const struct store *store)
{
    return &store->facts;
}
