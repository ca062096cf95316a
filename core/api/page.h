/* What the forms of `feed.get` share. page.c reads the arguments and opens the gate; a form then scans the
 * feed, writes `results` and `next`, and ends the request. */
#pragma once

#include "api/presentation.h"
#include "feed/scan.h"

/* A page ends early past this size, and `next` goes on. */
#define PAGE_BYTES_MAX (8 * 1024 * 1024)

enum page_arg {
    PAGE_FEED,
    PAGE_LIMIT,
    PAGE_OFFSET,
    PAGE_ID_LT,
    PAGE_ID_LTE,
    PAGE_ID_GT,
    PAGE_ID_GTE,
    PAGE_VERB,
    PAGE_DISCARD,
    PAGE_DISCARD_SEP,
    PAGE_READER,
    PAGE_EXPLAIN,
    PAGE_POSITION,
    PAGE_MARK_SEEN,
    PAGE_MARK_READ,
    PAGE_RANKING,
    PAGE_RANKING_VARS,
    PAGE_SCORE_VARS,
    PAGE_PRESENTATION,
    PAGE_FIELDS = PAGE_PRESENTATION, /* the first of PRESENTATION_ARGS */
};

#define PAGE_CURSORS (PAGE_ID_GTE - PAGE_ID_LT + 1)

/* The first member of each form's state. */
struct page {
    struct scan scan; /* the form sets the span, the limit, `take` and `done` */
    struct request *request;
    struct presentation *presentation;
    struct gate gate;
    struct key cursors[PAGE_CURSORS]; /* those of the arguments from PAGE_ID_LT on that were given */
    int64_t queries;                  /* beyond those of the scan and the presentation */
    GPtrArray *verbs;                 /* as JSON text, like the next; NULL if there is no such filter */
    GPtrArray *discarded_actors;
};

struct page_form {
    size_t size; /* of its state */
    void (*start)(struct page *page);
};

extern const struct page_form flat_form, grouped_form, ranked_form;

static inline bool page_is_filtered(const struct page *page)
{
    return page->verbs != NULL || page->discarded_actors != NULL;
}

/* Whether the activity passes `verb` and `discard_actors`. */
bool page_wants(struct scan *scan, const struct activity *activity);

/* The span that the cursors leave, inclusive at both ends. */
void page_span(const struct page *page, struct key *from, struct key *to);

/* Reads the UUID of `UUID.key`, or a UUID alone. */
bool page_parse_group_id(const char *text, struct key *id);

/* Adds the activity to the array that is being written. Returns whether the page has room for more. */
static inline bool page_write_item(const struct page *page, const struct activity *activity,
                                   const char *origin)
{
    GString *out = page->request->reply;

    reply_next_item(out);
    presentation_write_open(page->presentation, out, activity, origin);
    append_text(out, "}");
    return out->len < PAGE_BYTES_MAX;
}

/* Adds `explain` if it was asked for, and replies. */
void page_reply(struct page *page);

/* ---- page_next.c. What these write is escaped for a URL, which leaves nothing to escape for JSON. */

/* The path and the API key. */
void next_begin(const struct page *page);
void next_add_key(const struct page *page, const char *name, struct key key);
void next_add_text(const struct page *page, const char *name, const char *text);
void next_add_integer(const struct page *page, const char *name, int64_t value);

/* The limit, and the arguments that are carried from page to page. */
void next_end(const struct page *page);
