/* Sends what falls due, and expands broadcasts.
 *
 * It sleeps on one timer, set for the earliest due row, and committed changes wake it. Each method has a lane
 * of its own, so one that is stuck holds up no other. Reading, writing and sending all happen off the loop.
 */
#pragma once

#include "feed/engine.h"

struct worker;

/* Without `sends_out`, it delivers only in_app. */
struct worker *worker_new(struct engine *engine, bool sends_out);

/* The store must be idle. Abandons what is being sent, which goes again at the next start. */
void worker_free(struct worker *worker);

/* Call after a reload, or after moving a frozen clock. */
void worker_refresh(struct worker *worker);

/* It starts nothing more. */
void worker_stop(struct worker *worker);

/* Whether it has nothing under way. */
bool worker_is_idle(const struct worker *worker);

/* Whether it delivers this method, which applications then cannot claim. */
bool worker_delivers(const struct worker *worker, const char *method);
