/* Inboxes: built from the sources in memory, then kept up by pushes.
 *
 * The rules that keep pages the same under every policy: an inbox holds every route; it records the floor
 * above which it is complete; a source that flips between push and pull voids the inboxes that it feeds; a
 * read first takes the pushes that have not reached it; and taking a push twice changes nothing. */
#pragma once

#include "feed/engine.h"
#include "feed/view.h"

/* Call before reading the view. */
void inbox_prepare(struct engine *engine, struct view *view);

void inbox_drop(struct engine *engine, struct view *view);

/* Offers a new entry to the inboxes of its feed's listeners. A wide push goes on in later turns. */
void inbox_push(struct engine *engine, struct entry *entry);
void inbox_continue_pushes(struct engine *engine);
void inbox_cancel_pushes(struct engine *engine, const struct feed *feed);

/* Asks the policy again, after the feed's counts have changed. */
void inbox_reconsider(struct engine *engine, struct feed *feed);
