/* A page of activities, newest first. */
#include "api/page.h"

struct held_item {
    struct held_item *next;
    struct activity *activity;
    const char *origin;
};

struct flat_page {
    struct page page;
    struct held_item *held; /* what waits for the presentation to load */
    struct held_item **held_end;
    size_t held_bytes;
};

static bool write_at_once(struct scan *scan, const struct item *item)
{
    const struct request *request = ((struct page *)scan)->request;

    reply_next_item(request->reply);
    render_activity(request->reply, item->activity, item->origin, request->args[PAGE_FIELDS].list);
    return request->reply->len < PAGE_BYTES_MAX;
}

static bool hold(struct scan *scan, const struct item *item)
{
    struct flat_page *flat = (struct flat_page *)scan;
    struct request *request = flat->page.request;
    struct held_item *held = request_state(request, struct held_item);

    request_defer(request, (GDestroyNotify)activity_unref, activity_ref(item->activity));
    presentation_expect(flat->page.presentation, item->activity);
    *held = (struct held_item){ NULL, item->activity, arena_text(&request->arena, item->origin) };
    *flat->held_end = held;
    flat->held_end = &held->next;
    flat->held_bytes += item->activity->shown.length;
    return flat->held_bytes < PAGE_BYTES_MAX;
}

/* Enrichment may fill the page before the last item that was held. */
static void write_held(struct flat_page *flat)
{
    struct scan *scan = &flat->page.scan;

    for (const struct held_item *held = flat->held; held != NULL; held = held->next) {
        if (!page_write_item(&flat->page, held->activity, held->origin) && held->next != NULL) {
            scan->last = held->activity->record.key;
            scan->more = true;
            return;
        }
    }
}

static void finish(void *context)
{
    struct page *page = context;
    GString *out = page->request->reply;

    write_held(context);
    append_text(out, "],\"next\":\"");
    if (page->scan.more && page->request->args[PAGE_LIMIT].integer > 0) {
        next_begin(page);
        next_add_key(page, "id_lt", page->scan.last);
        next_end(page);
        if (page->scan.offset > 0)
            next_add_integer(page, "offset", page->scan.offset);
    }
    append_text(out, "\"");
    page_reply(page);
}

static void on_scanned(struct scan *scan, bool ok)
{
    struct flat_page *flat = (struct flat_page *)scan;

    if (!ok) {
        request_fail(flat->page.request);
        return;
    }
    for (const struct held_item *held = flat->held; held != NULL; held = held->next)
        presentation_add(flat->page.presentation, held->activity);
    if (flat->held == NULL)
        finish(flat);
    else
        presentation_load(flat->page.presentation, finish, flat);
}

static void start(struct page *page)
{
    struct flat_page *flat = (struct flat_page *)page;
    const struct arg_value *args = page->request->args;
    struct scan *scan = &page->scan;

    flat->held_end = &flat->held;
    page_span(page, &scan->from, &scan->to);
    scan->offset = args[PAGE_OFFSET].integer;
    scan->limit = args[PAGE_LIMIT].integer;
    scan->wants = page_is_filtered(page) ? page_wants : NULL;
    scan->take = presentation_is_plain(page->presentation) ? write_at_once : hold;
    scan->done = on_scanned;
    scan_start(scan);
}

const struct page_form flat_form = { sizeof(struct flat_page), start };
