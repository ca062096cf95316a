/* Reading a feed: the command, and what every form of page needs. */
#include "api/page.h"

#include "api/access.h"
#include "base/json.h"

#define USUAL_ITEM_BYTES 512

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

bool page_wants(struct scan *scan, const struct activity *activity)
{
    const struct page *page = (struct page *)scan;

    return (page->verbs == NULL || has_one_of(activity, "verb", page->verbs)) &&
           (page->discarded_actors == NULL || !has_one_of(activity, "actor", page->discarded_actors));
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
        page->queries + presentation_queries(page->presentation) + candidates->queries + scan->fetch.queries);
}

void page_reply(struct page *page)
{
    if (page->request->args[PAGE_EXPLAIN].flag)
        write_explain(page, request_member(page->request, "explain"));
    request_reply(page->request);
}

static void read_filters(struct page *page, const struct arg_value *args)
{
    if (args[PAGE_VERB].list != NULL)
        page->verbs = as_json_texts(page->request, args[PAGE_VERB].list);
    if (args[PAGE_DISCARD].text != NULL) {
        g_auto(GStrv) actors = g_strsplit(args[PAGE_DISCARD].text, args[PAGE_DISCARD_SEP].text ?: ",", -1);

        page->discarded_actors = as_json_texts(page->request, (const char *const *)actors);
    }
}

static const struct page_form *form_of(G_GNUC_UNUSED const struct request *request)
{
    return &flat_form;
}

static void on_gate_open(void *context, const struct read_job *job)
{
    struct page *page = context;

    page->queries += job->queries;
    if (!request_failed_in(page->request, job))
        form_of(page->request)->start(page);
}

static void run_get(struct request *request)
{
    const struct arg_value *args = request->args;
    const struct page_form *form = form_of(request);
    struct page *page = arena_alloc(&request->arena, form->size);
    struct scan *scan = &page->scan;
    const char *reader = NULL;

    if (!access_reader(request, args[PAGE_READER].text, args[PAGE_FEED].text, &reader)) {
        request_fail(request);
        return;
    }
    page->request = request;
    page->presentation = presentation_new(request, &args[PAGE_PRESENTATION], &page->gate);
    scan->engine = request->engine;
    scan->config = request->config;
    scan->group = args[PAGE_FEED].group;
    scan->feed = args[PAGE_FEED].text;
    scan->gate = &page->gate;
    scan->err = &request->err;
    read_filters(page, args);
    request->reply = g_string_sized_new((MIN(args[PAGE_LIMIT].integer, 100) + 1) * USUAL_ITEM_BYTES);
    append_text(request->reply, "{\"results\":[");
    request_defer(request, (GDestroyNotify)gate_close, &page->gate);
    if (gate_open(&page->gate, request->engine, reader, on_gate_open, page))
        form->start(page);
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
          [PAGE_FEED] = ARG_THE_FEED,
          [PAGE_LIMIT] = ARG_LIMIT(1000),
          [PAGE_OFFSET] = ARG_OFFSET(100000),
          [PAGE_ID_LT] = { "id_lt", ARG_CURSOR, .doc = "Only what is older than this id." },
          [PAGE_ID_LTE] = { "id_lte", ARG_CURSOR, .doc = "Only this id and what is older." },
          [PAGE_ID_GT] = { "id_gt", ARG_CURSOR, .doc = "Only what is newer than this id.", .carried = true },
          [PAGE_ID_GTE] = { "id_gte", ARG_CURSOR, .doc = "Only this id and what is newer.", .carried = true },
          [PAGE_VERB] = { "verb", ARG_LIST, .doc = "Only these verbs.", .max = 100, .carried = true },
          [PAGE_DISCARD] = { "discard_actors", ARG_TEXT, .doc = "Actors to leave out.", .max = 4096, .carried = true },
          [PAGE_DISCARD_SEP] = { "discard_actors_sep", ARG_TEXT, .doc = "What separates them, if not a comma.", .carried = true },
          [PAGE_READER] = ARG_READER,
          [PAGE_EXPLAIN] = { "explain", ARG_FLAG, .doc = "Say how the page was made.", .carried = true },
          [PAGE_PRESENTATION] = PRESENTATION_ARGS,
      } },
    { 0 },
};
