#include "store/writer.h"

#include "store/feeds.h"

/* In pages. Past the second, readers have starved the passive checkpoints and one waits for them. */
#define CHECKPOINT_AT 8000
#define FORCE_CHECKPOINT_AT 32000
#define FORCE_CHECKPOINT_WAIT_MS 50
#define SCRUB_ATTEMPTS 40

/* Bounds how long the first change of a batch waits for the last. */
#define BATCH_MAX 4096

struct writer {
    struct db *db;
    GThread *thread;
    GAsyncQueue *waiting; /* changes; the writer itself means stop */
    int64_t last_number;
    int wal_pages;
    int force_at;
    void (*committed)(void *context, struct change *changes);
    void *context;
};

static bool may_be_refused(const struct change *change)
{
    for (const struct op *op = change->ops; op != NULL; op = op->next)
        if (!op->never_refuses)
            return true;
    return false;
}

static bool apply(struct db *db, struct change *change)
{
    struct txn txn = { .db = db, .change = change, .created = KEY_BOTTOM };
    bool guarded = may_be_refused(change);
    bool accepted = true;
    int64_t rows_before = sqlite3_total_changes64(db->connection);

    if (guarded)
        db_run(db, "SAVEPOINT change");
    for (struct op *op = change->ops; op != NULL && accepted && !db_failed(db); op = op->next)
        accepted = op->apply(&txn, op, &change->refusal);
    if (accepted)
        txn_save_feeds(&txn);
    else
        db_run(db, "ROLLBACK TO change");
    if (guarded)
        db_run(db, "RELEASE change");
    change->rows_written = sqlite3_total_changes64(db->connection) - rows_before;
    table_clear(&txn.feeds);
    return accepted;
}

static void commit(struct writer *writer, struct change *changes)
{
    struct db *db = writer->db;
    int64_t number = writer->last_number;
    int64_t time = 0;

    db_run(db, "BEGIN IMMEDIATE");
    for (struct change *change = changes; change != NULL; change = change->next) {
        change->number = number + 1;
        /* One with no operations takes no number. */
        number += change->ops != NULL && apply(db, change);
        time = MAX(time, change->time);
    }
    if (number > writer->last_number)
        db_run(db, "UPDATE meta SET change = ?, clock = max(clock, ?)", DB_INT(number), DB_INT(time));
    db_run(db, "COMMIT");
    if (!db_failed(db)) {
        writer->last_number = number;
        return;
    }
    for (struct change *change = changes; change != NULL; change = change->next)
        change->refusal = db->failure;
    db_recover(db);
}

static int note_wal_size(void *context, G_GNUC_UNUSED sqlite3 *connection, G_GNUC_UNUSED const char *schema,
                         int pages)
{
    ((struct writer *)context)->wal_pages = pages;
    return SQLITE_OK;
}

static void checkpoint(struct writer *writer)
{
    bool force = writer->wal_pages >= writer->force_at;

    if (writer->wal_pages < CHECKPOINT_AT) {
        writer->force_at = FORCE_CHECKPOINT_AT;
        return;
    }
    sqlite3_wal_checkpoint_v2(writer->db->connection, NULL,
                              force ? SQLITE_CHECKPOINT_RESTART : SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    /* A long reader makes it fail again, so do not wait at every commit. */
    if (force)
        writer->force_at = writer->wal_pages + CHECKPOINT_AT;
}

/* Deleted text lives on in the WAL until it is emptied, which has to wait for readers. */
static void scrub(struct writer *writer, struct change *changes)
{
    bool wanted = false;
    bool emptied = false;

    for (const struct change *change = changes; change != NULL; change = change->next)
        wanted |= change->scrubs;
    for (int i = 0; wanted && !emptied && i < SCRUB_ATTEMPTS; i++)
        emptied = sqlite3_wal_checkpoint_v2(writer->db->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
                                            NULL) == SQLITE_OK;
    /* Cached pages have not been blanked, and would carry old rows into the new WAL. */
    if (emptied)
        sqlite3_db_release_memory(writer->db->connection);
    for (struct change *change = changes; change != NULL; change = change->next)
        if (change->scrubs && !emptied && change->refusal.kind == ERROR_NONE)
            fail(&change->refusal, ERROR_UNAVAILABLE,
                 "it is deleted, but a long read keeps it in the files; call again");
}

/* Waits for one change, then takes those behind it. */
static struct change *take_batch(struct writer *writer, bool *stop)
{
    struct change *first = NULL;
    struct change **end = &first;
    void *item = g_async_queue_pop(writer->waiting);

    for (int count = 1; item != NULL && item != writer; count++) {
        *end = item;
        end = &(*end)->next;
        item = count < BATCH_MAX ? g_async_queue_try_pop(writer->waiting) : NULL;
    }
    *stop = item == writer;
    return first;
}

static void *run(void *context)
{
    struct writer *writer = context;

    for (bool stop = false; !stop;) {
        struct change *changes = take_batch(writer, &stop);

        if (changes == NULL)
            continue;
        commit(writer, changes);
        scrub(writer, changes);
        writer->committed(writer->context, changes);
        checkpoint(writer);
    }
    return NULL;
}

struct writer *writer_start(struct db *db, int64_t last_number,
                            void (*committed)(void *context, struct change *changes), void *context)
{
    struct writer *writer = g_new(struct writer, 1);

    *writer = (struct writer){ .db = db,
                               .waiting = g_async_queue_new(),
                               .last_number = last_number,
                               .force_at = FORCE_CHECKPOINT_AT,
                               .committed = committed,
                               .context = context };
    db_script(db,
              "PRAGMA cache_size = -32768; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864");
    sqlite3_busy_timeout(db->connection, FORCE_CHECKPOINT_WAIT_MS);
    /* This also turns off SQLite's own checkpoints, which would run before the acknowledgement. */
    sqlite3_wal_hook(db->connection, note_wal_size, writer);
    writer->thread = g_thread_new("writer", run, writer);
    return writer;
}

void writer_submit(struct writer *writer, struct change *change)
{
    g_async_queue_push(writer->waiting, change);
}

void writer_stop(struct writer *writer)
{
    if (writer == NULL)
        return;
    g_async_queue_push(writer->waiting, writer);
    g_thread_join(writer->thread);
    sqlite3_wal_hook(writer->db->connection, NULL, NULL);
    g_async_queue_unref(writer->waiting);
    g_free(writer);
}
