/* Reading a feed. */
#include "api/access.h"
#include "api/render.h"
#include "base/json.h"
#include "feed/scan.h"

/* A page ends early past this size, and `next` goes on. */
#define PAGE_BYTES_MAX (8 * 1024 * 1024)
#define USUAL_ITEM_BYTES 512

enum {
    FEED,
    LIMIT,
    OFFSET,
    ID_LT,
    ID_LTE,
    ID_GT,
    ID_GTE,
    VERB,
    FIELDS,
    DISCARD,
    DISCARD_SEP,
    READER,
    EXPLAIN,
    ENRICH
};

struct page {
    struct scan scan;
    struct request *request;
    struct gate gate;
    int64_t gate_queries;
    GPtrArray *verbs; /* as JSON text, like the next */
    GPtrArray *discarded_actors;
};

static GPtrArray *as_json_texts(struct request *request, const char *const *texts)
{
    GPtrArray *all =
        request_defer(request, (GDestroyNotify)g_ptr_array_unref, g_ptr_array_new_with_free_func(g_free));

    for (; *texts != NULL; texts++) {
        GString *json = g_string_new(NULL);

        json_write_string(json, slice_of(*texts));
        g_ptr_array_add(all, g_string_free(json, FALSE));
    }
    return all;
}

static bool has_one_of(const struct activity *activity, const char *field, const GPtrArray *values)
{
    struct slice value = json_find_member(activity->record.body, slice_of(field));

    for (guint i = 0; i < values->len; i++)
        if (slice_is(value, values->pdata[i]))
            return true;
    return false;
}

static bool passes_filters(struct scan *scan, const struct activity *activity)
{
    const struct page *page = (struct page *)scan;

    return (page->verbs == NULL || has_one_of(activity, "verb", page->verbs)) &&
           (page->discarded_actors == NULL || !has_one_of(activity, "actor", page->discarded_actors));
}

static bool take_item(struct scan *scan, const struct item *item)
{
    struct request *request = ((struct page *)scan)->request;

    reply_next_item(request->reply);
    render_activity(request->reply, item->activity, item->origin, request->args[FIELDS].list);
    return request->reply->len < PAGE_BYTES_MAX;
}

static void append_escaped(GString *out, const char *text)
{
    g_string_append_uri_escaped(out, text, NULL, FALSE);
}

/* Everything in it is escaped for a URL, which leaves nothing to escape for JSON. */
static void write_next(const struct page *page, GString *out)
{
    const struct request *request = page->request;
    const struct arg *args = request->command->args;
    const struct scan *scan = &page->scan;
    size_t group_length = strlen(scan->group->name);
    char last[KEY_TEXT_SIZE];

    append_text(out, request->args[ENRICH].flag ? API_PREFIX "enrich/feed/" : API_PREFIX "feed/");
    append_bytes(out, scan->feed, group_length);
    append_text(out, "/");
    append_escaped(out, scan->feed + group_length + 1);
    append_text(out, "/?api_key=");
    append_text(out, request->api->credentials.key);
    key_format(scan->last, last);
    append_text(out, "&id_lt=");
    append_bytes(out, last, sizeof last - 1);
    append_text(out, "&limit=");
    append_integer(out, request->args[LIMIT].integer);
    if (scan->offset > 0)
        g_string_append_printf(out, "&offset=%ld", scan->offset);
    for (int i = 0; i < ARGS_MAX && args[i].name != NULL; i++) {
        if (args[i].carried && request->args[i].text != NULL) {
            g_string_append_printf(out, "&%s=", args[i].name);
            append_escaped(out, request->args[i].text);
        }
    }
}

static void write_explain(const struct page *page, GString *out)
{
    const struct scan *scan = &page->scan;
    const struct candidates *candidates = &scan->candidates;

    g_string_append_printf(
        out,
        "{\"served_from\":\"%s\",\"sources\":%ld,\"pulled_sources\":%ld,\"inbox_entries\":%ld,"
        "\"entries_read\":%ld,\"candidates\":%ld,\"hidden\":%ld,\"store_queries\":%ld}",
        candidates->from_store ? "store" : "memory", candidates->sources, candidates->pulled_sources,
        candidates->inbox_entries, candidates->merge.entries_read, scan->examined, scan->hidden,
        page->gate_queries + candidates->queries + scan->fetch.queries);
}

static void finish_page(struct scan *scan, bool ok)
{
    struct page *page = (struct page *)scan;
    struct request *request = page->request;

    if (!ok) {
        request_fail(request);
        return;
    }
    append_text(request->reply, "],\"next\":\"");
    if (scan->more && request->args[LIMIT].integer > 0)
        write_next(page, request->reply);
    append_text(request->reply, "\"");
    if (request->args[EXPLAIN].flag)
        write_explain(page, request_member(request, "explain"));
    request_reply(request);
}

static void on_gate_open(void *context, const struct read_job *job)
{
    struct page *page = context;

    page->gate_queries = job->queries;
    if (!request_failed_in(page->request, job))
        scan_start(&page->scan);
}

static void read_span(struct scan *scan, const struct arg_value *args)
{
    scan->from = args[ID_LTE].key != NULL ? *args[ID_LTE].key : KEY_TOP;
    scan->to = args[ID_GTE].key != NULL ? *args[ID_GTE].key : KEY_BOTTOM;
    if (args[ID_LT].key != NULL)
        scan->from = key_min(scan->from, key_below(*args[ID_LT].key));
    if (args[ID_GT].key != NULL)
        scan->to = key_max(scan->to, key_above(*args[ID_GT].key));
}

static void read_filters(struct page *page, const struct arg_value *args)
{
    if (args[VERB].list != NULL)
        page->verbs = as_json_texts(page->request, args[VERB].list);
    if (args[DISCARD].text != NULL) {
        g_auto(GStrv) actors = g_strsplit(args[DISCARD].text, args[DISCARD_SEP].text ?: ",", -1);

        page->discarded_actors = as_json_texts(page->request, (const char *const *)actors);
    }
    if (page->verbs != NULL || page->discarded_actors != NULL)
        page->scan.wants = passes_filters;
}

static void run_get(struct request *request)
{
    const struct arg_value *args = request->args;
    struct page *page = request_state(request, struct page);
    struct scan *scan = &page->scan;
    const char *reader = NULL;

    if (!access_reader(request, args[READER].text, args[FEED].text, &reader)) {
        request_fail(request);
        return;
    }
    page->request = request;
    scan->engine = request->engine;
    scan->config = request->config;
    scan->group = args[FEED].group;
    scan->feed = args[FEED].text;
    scan->gate = &page->gate;
    scan->offset = args[OFFSET].integer;
    scan->limit = args[LIMIT].integer;
    scan->take = take_item;
    scan->done = finish_page;
    scan->err = &request->err;
    read_span(scan, args);
    read_filters(page, args);
    request->reply = g_string_sized_new((MIN(scan->limit, 100) + 1) * USUAL_ITEM_BYTES);
    append_text(request->reply, "{\"results\":[");
    request_defer(request, (GDestroyNotify)gate_close, &page->gate);
    if (gate_open(&page->gate, request->engine, reader, on_gate_open, page))
        scan_start(scan);
}

const struct command page_commands[] = {
    { .name = "feed.get",
      .summary = "Read a page of a feed, newest first.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "feed/{group}/{id}" },
      .resource = "feed",
      .user_act = ACT_READ,
      .args = {
          [FEED] = ARG_THE_FEED,
          [LIMIT] = ARG_LIMIT(1000),
          [OFFSET] = ARG_OFFSET(100000),
          [ID_LT] = { "id_lt", ARG_CURSOR, .doc = "Only what is older than this id." },
          [ID_LTE] = { "id_lte", ARG_CURSOR, .doc = "Only this id and what is older." },
          [ID_GT] = { "id_gt", ARG_CURSOR, .doc = "Only what is newer than this id.", .carried = true },
          [ID_GTE] = { "id_gte", ARG_CURSOR, .doc = "Only this id and what is newer.", .carried = true },
          [VERB] = { "verb", ARG_LIST, .doc = "Only these verbs.", .max = 100, .carried = true },
          [FIELDS] = ARG_FIELDS,
          [DISCARD] = { "discard_actors", ARG_TEXT, .doc = "Actors to leave out.", .max = 4096, .carried = true },
          [DISCARD_SEP] = { "discard_actors_sep", ARG_TEXT, .doc = "What separates them, if not a comma.", .carried = true },
          [READER] = ARG_READER,
          [EXPLAIN] = { "explain", ARG_FLAG, .doc = "Say how the page was made.", .carried = true },
          [ENRICH] = ARG_ENRICH,
      } },
    { 0 },
};
