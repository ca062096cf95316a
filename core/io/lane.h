/* Performs transfers off the event loop, each thread with connections of its own that it reuses.
 *
 * libcurl's multi interface would need no threads, but it blocks in SMTP and in a name lookup that times out.
 * A thread starts only when all the others are busy, and an idle one never wakes. */
#pragma once

#include "io/transfer.h"

#include <event2/event.h>

struct lane;

/* `done` runs on the loop for each transfer that is not abandoned, which the lane then frees. NULL if
 * the process has no descriptor to spare. */
struct lane *lane_new(struct event_base *base, void (*done)(const struct transfer *transfer));

/* Breaks off the transfers under way, without calling `done`. */
void lane_free(struct lane *lane);

/* Takes the transfer. It waits its turn if `threads_max` threads are busy. */
void lane_send(struct lane *lane, struct transfer *transfer, int threads_max);
