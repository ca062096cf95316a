/* The views and feeds that are in memory, by name. A feed stays while some view links to it. */
#pragma once

#include "feed/engine.h"
#include "feed/view.h"

/* NULL if the feed must be read from the store. */
struct view *registry_find_view(struct engine *engine, const char *name);

/* Takes a view that `job` loaded, with its feeds, whose `bytes` it must now count. Brings them up to date
 * and keeps what is of use. */
void registry_adopt(struct engine *engine, struct view *view, size_t bytes, const struct read_job *job);

/* Frees a view that was never adopted, with its feeds. */
void registry_discard(size_t *ledger, struct view *view);

/* Applies an EVENT_ENTRY or EVENT_FEED. Returns whether it gave readers in memory a new entry. */
bool registry_hear(struct engine *engine, const struct change_event *event);
