/* The thread that makes every write and every checkpoint, on one connection.
 *
 * It takes all the changes that are waiting, applies each under a savepoint, and commits them with one
 * fsync. A checkpoint from any other connection could meet SQLite's WAL-reset bug. */
#pragma once

#include "store/change.h"

struct writer;

/* `db` becomes the thread's. `committed` runs on that thread, with a list of changes in their order. */
struct writer *writer_start(struct db *db, int64_t last_number,
                            void (*committed)(void *context, struct change *changes), void *context);
void writer_submit(struct writer *writer, struct change *change);

/* Finishes what was submitted. */
void writer_stop(struct writer *writer);
