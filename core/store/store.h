/* The data folder, seen from the event loop: writes go to the writer, reads to a pool of threads, and the
 * outcomes of both come back as callbacks from store_poll.
 *
 * The loop hears of committed changes once each, in order. A read's callback never runs before the loop has
 * heard of every change in the read's snapshot, and it can replay those that came after. */
#pragma once

#include "store/change.h"

#define STORE_FILE "freshet.db"
#define STORE_ID_KEY_SIZE 16

struct store;

struct read_job {
    void (*run)(struct read_job *job, struct db *db); /* on a reader thread, inside one snapshot */
    void (*done)(struct read_job *job);               /* on the loop; may free the job or submit it again */

    /* The outcome. */
    int64_t snapshot;
    int64_t queries;
    const struct error *failure; /* NULL if all went well; valid during `done` */

    /* The store's own. */
    int64_t submitted_after;
    GList in_flight;
};

typedef void event_handler(void *context, const struct change_event *event);

/* Creates the folder if need be. Fails with ERROR_CONFLICT if another process has it open. */
struct store *store_open(const char *folder, struct error *err);

/* Whether a process has the folder open. */
bool store_is_in_use(const char *folder);

/* Nothing may be in flight. */
void store_close(struct store *store);

/* Readable when store_poll has callbacks to run. */
int store_descriptor(const struct store *store);
void store_poll(struct store *store);
bool store_is_idle(const struct store *store);

/* Observers hear of each change in the order in which they were added, before its own callback runs. */
void store_observe(struct store *store, void (*observer)(void *context, const struct change *change),
                   void *context);

/* The `done` of each change and job is then called through `runner`. */
typedef void callback_runner(void (*callback)(void *subject), void *subject);
void store_run_callbacks_with(struct store *store, callback_runner *runner);

/* Takes the change. `done` may be NULL. */
void store_write(struct store *store, struct change *change,
                 void (*done)(struct change *change, void *context), void *context);
void store_read(struct store *store, struct read_job *job);

/* During a job's `done`: the events since its snapshot. */
void store_replay(const struct store *store, const struct read_job *job, event_handler *handler,
                  void *context);

/* The loop's own read-only connection, for the single seeks that a hook cannot wait for. */
struct db *store_loop_db(struct store *store);

struct store_facts {
    int64_t last_change;  /* that the loop has heard of */
    int64_t last_time;    /* the latest stamp that was on disk at the start */
    int64_t queries;      /* made by finished reads */
    int64_t rows_written; /* by accepted changes */
    unsigned char id_key[STORE_ID_KEY_SIZE];
};

const struct store_facts *store_facts(const struct store *store);
