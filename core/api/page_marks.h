/* The `mark_seen` and `mark_read` arguments of a notification feed. */
#pragma once

#include "api/page.h"
#include "feed/lineup.h"

/* Whether the caller may make the marks that it asks for. A refusal sets the request's error. */
bool page_may_mark(const struct page *page);

/* Makes those marks, and replies once they are on disk. `shown` lists the clusters on the page. */
void page_mark_and_reply(struct page *page, const struct object *marks, const struct tally *tally,
                         const struct place *shown, size_t shown_count);
