/* Reading a feed: the command, and what every form of page needs. */
#include "api/page.h"

#include "api/access.h"
#include "api/arguments.h"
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

    g_string_append_printf(out, "{\"served_from\":\"%s\",\"sources\":%ld,\"pulled_sources\":%ld,",
                           candidates->from_store ? "store" : "memory", candidates->sources,
                           candidates->pulled_sources);
    /* These count hidden activities too, and with cursors would tell a reader when each was posted. */
    if (access_reads_as_anyone(page->request))
        g_string_append_printf(
            out, "\"inbox_entries\":%ld,\"entries_read\":%ld,\"candidates\":%ld,\"hidden\":%ld,",
            candidates->inbox_entries, candidates->merge.entries_read, scan->examined, scan->hidden);
    g_string_append_printf(out, "\"store_queries\":%ld}",
                           page->queries + presentation_queries(page->presentation) + candidates->queries +
                               scan->fetch.queries);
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

bool page_parse_group_id(const char *text, struct key *id)
{
    char uuid[KEY_TEXT_SIZE];

    g_strlcpy(uuid, text, sizeof uuid);
    return strcspn(text, ".") == sizeof uuid - 1 && key_parse(uuid, id) == KEY_VALID;
}

static bool read_cursors(struct page *page)
{
    struct request *request = page->request;
    bool is_flat = page->scan.group->kind == GROUP_FLAT;

    for (int i = 0; i < PAGE_CURSORS; i++) {
        const char *text = request->args[PAGE_ID_LT + i].text;
        struct key *key = &page->cursors[i];

        if (text != NULL && !(is_flat ? key_parse(text, key) == KEY_VALID : page_parse_group_id(text, key)))
            return fail_field(&request->err, request->command->args[PAGE_ID_LT + i].name,
                              "must be %s a version-1 UUID; got \"%.80s\"",
                              is_flat ? "an activity id, which is" : "a group id, which begins with", text);
    }
    return true;
}

void page_span(const struct page *page, struct key *from, struct key *to)
{
    const struct arg_value *args = page->request->args;
    const struct key *cursors = page->cursors;

    *from = args[PAGE_ID_LTE].text != NULL ? cursors[PAGE_ID_LTE - PAGE_ID_LT] : KEY_TOP;
    *to = args[PAGE_ID_GTE].text != NULL ? cursors[PAGE_ID_GTE - PAGE_ID_LT] : KEY_BOTTOM;
    if (args[PAGE_ID_LT].text != NULL)
        *from = key_min(*from, key_below(cursors[0]));
    if (args[PAGE_ID_GT].text != NULL)
        *to = key_max(*to, key_above(cursors[PAGE_ID_GT - PAGE_ID_LT]));
}

static const struct page_form *form_of(const struct request *request)
{
    if (request->args[PAGE_RANKING].text != NULL)
        return &ranked_form;
    return request->args[PAGE_FEED].group->kind == GROUP_FLAT ? &flat_form : &grouped_form;
}

static void on_gate_open(void *context, const struct read_job *job)
{
    struct page *page = context;

    page->queries += job->queries;
    if (!request_failed_in(page->request, job))
        form_of(page->request)->start(page);
}

/* Stream's server-side clients sign each read for its one feed. Such a token cannot name the reader, but it
 * may say whose reactions to show as own. */
static const char *named_reader(struct page *page)
{
    const struct request *request = page->request;
    const char *named = request->args[PAGE_READER].text;
    bool is_scoped = access_user(request) == NULL && !access_reads_as_anyone(request);

    return named != NULL && is_scoped && presentation_show_own_of(page->presentation, named) ? NULL : named;
}

static void run_get(struct request *request)
{
    const struct arg_value *args = request->args;
    const struct page_form *form = form_of(request);
    struct page *page = arena_alloc(&request->arena, form->size);
    struct scan *scan = &page->scan;
    const char *reader = NULL;

    prefetch_advance(&request->prefetch, request->engine);
    page->request = request;
    page->presentation = presentation_new(request, &args[PAGE_PRESENTATION], &page->gate);
    scan->engine = request->engine;
    scan->config = request->config;
    scan->group = args[PAGE_FEED].group;
    scan->feed = args[PAGE_FEED].text;
    scan->gate = &page->gate;
    scan->err = &request->err;
    if (!access_reader(request, named_reader(page), scan->feed, &reader) || !read_cursors(page) ||
        (args[PAGE_RANKING_VARS].json != NULL &&
         !check_object(request, "ranking_vars", args[PAGE_RANKING_VARS].json))) {
        request_fail(request);
        return;
    }
    read_filters(page, args);
    request->reply = g_string_sized_new((MIN(args[PAGE_LIMIT].integer, 100) + 1) * USUAL_ITEM_BYTES);
    append_text(request->reply, "{\"results\":[");
    request_defer(request, (GDestroyNotify)gate_close, &page->gate);
    prefetch_advance(&request->prefetch, request->engine);
    if (gate_open(&page->gate, request->engine, reader, on_gate_open, page))
        form->start(page);
}

const struct command page_commands[] = {
    { .name = "feed.get",
      .summary = "Read a page of a feed: its activities or groups newest first, or its activities ranked.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "feed/{group}/{id}" },
      .resource = "feed",
      .user_act = ACT_READ,
      .writes_with = { "mark_seen", "mark_read" },
      .args = {
          [PAGE_FEED] = ARG_THE_FEED,
          [PAGE_LIMIT] = ARG_LIMIT(1000),
          [PAGE_OFFSET] = ARG_OFFSET(100000),
          [PAGE_ID_LT] = { "id_lt", ARG_TEXT, .doc = "Only what is older than this id." },
          [PAGE_ID_LTE] = { "id_lte", ARG_TEXT, .doc = "Only this id and what is older." },
          [PAGE_ID_GT] = { "id_gt", ARG_TEXT, .doc = "Only what is newer than this id.", .carried = true },
          [PAGE_ID_GTE] = { "id_gte", ARG_TEXT, .doc = "Only this id and what is newer.", .carried = true },
          [PAGE_VERB] = { "verb", ARG_LIST, .doc = "Only these verbs.", .max = 100, .carried = true },
          [PAGE_DISCARD] = { "discard_actors", ARG_TEXT, .doc = "Actors to leave out.", .max = 4096, .carried = true },
          [PAGE_DISCARD_SEP] = { "discard_actors_sep", ARG_TEXT, .doc = "What separates them, if not a comma.", .carried = true },
          [PAGE_READER] = ARG_READER,
          [PAGE_EXPLAIN] = { "explain", ARG_FLAG, .doc = "Say how the page was made.", .carried = true },
          [PAGE_POSITION] = { "position", ARG_TEXT, .doc = "Where a chain of pages of groups stands, as `next` gives it.", .max = 2048 },
          [PAGE_MARK_SEEN] = { "mark_seen", ARG_LIST, .doc = "Groups to mark seen: true, current or their ids.", .max = 2000 },
          [PAGE_MARK_READ] = { "mark_read", ARG_LIST, .doc = "Groups to mark read: true, current or their ids.", .max = 2000 },
          [PAGE_RANKING] = { "ranking", ARG_TEXT, .doc = "The ranking to order by.", .carried = true },
          [PAGE_RANKING_VARS] = { "ranking_vars", ARG_JSON, .doc = "An object for the ranking to read.", .alias = "rankingVars", .carried = true },
          [PAGE_SCORE_VARS] = { "withScoreVars", ARG_FLAG, .doc = "Show what each score was made of.", .alias = "with_score_vars", .carried = true },
          [PAGE_PRESENTATION] = PRESENTATION_ARGS,
      } },
    { 0 },
};
