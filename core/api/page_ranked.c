/* A page of a flat feed's newest activities, in the order of a script's scores. */
#include "api/page.h"
#include "api/reaction_objects.h"
#include "base/json.h"

#include <stdlib.h>

struct ranked_page {
    struct page page;
    struct ranked_item *items;
    struct object **reactions; /* the counts of each item, or NULL if the ranking reads none */
    size_t count;
    bool needs_reactions;
    size_t first; /* the page's part of `items` */
    size_t end;
};

static struct activity *activity_of(const struct ranked_item *item)
{
    return CONTAINER_OF(item->activity, struct activity, record);
}

static void release_items(void *context)
{
    struct ranked_page *ranked = context;

    for (size_t i = 0; i < ranked->count; i++) {
        activity_unref(activity_of(&ranked->items[i]));
        json_decref(ranked->items[i].vars);
        if (ranked->reactions != NULL)
            object_unref(ranked->reactions[i]);
    }
    g_free(ranked->items);
}

static bool take_candidate(struct scan *scan, const struct item *item)
{
    struct ranked_page *ranked = (struct ranked_page *)scan;

    if (page_wants(scan, item->activity))
        ranked->items[ranked->count++] =
            (struct ranked_item){ .activity = &activity_ref(item->activity)->record,
                                  .origin = arena_text(&ranked->page.request->arena, item->origin) };
    return true;
}

/* The object from `start` on is still open. A name may come only once in it, so ours replaces the sender's.
 */
static void put_member(GString *out, size_t start, const char *name, const json_t *value)
{
    append_text(out, "}");

    struct slice own = json_find_member((struct slice){ out->str + start, out->len - start }, slice_of(name));
    size_t label = strlen(name) + strlen("\"\":");
    if (own.length > 0) {
        size_t at = own.bytes - out->str - label;

        g_string_erase(out, (gssize)(at - (at > start + 1)), (gssize)(label + own.length + 1));
    }
    g_string_truncate(out, out->len - 1);
    g_string_append_printf(out, ",\"%s\":", name);
    json_write(out, value);
}

static void write_item(const struct page *page, const struct ranked_item *item)
{
    GString *out = page->request->reply;
    json_auto_t *score = json_real(item->score);

    reply_next_item(out);

    size_t start = out->len;
    presentation_write_open(page->presentation, out, activity_of(item), item->origin);
    put_member(out, start, "score", score);
    if (item->vars != NULL)
        put_member(out, start, "score_vars", item->vars);
    append_text(out, "}");
}

static void finish(void *context)
{
    struct ranked_page *ranked = context;
    struct page *page = &ranked->page;
    GString *out = page->request->reply;
    size_t next = ranked->first;

    while (next < ranked->end && out->len < PAGE_BYTES_MAX)
        write_item(page, &ranked->items[next++]);
    append_text(out, "],\"next\":\"");
    if (next > ranked->first && next < ranked->count) {
        next_begin(page);
        next_add_integer(page, "offset", (int64_t)next);
        next_end(page);
    }
    append_text(out, "\"");
    page_reply(page);
}

static int compare_items(const void *a, const void *b)
{
    const struct ranked_item *x = a;
    const struct ranked_item *y = b;

    if (x->score != y->score)
        return x->score > y->score ? -1 : 1;
    return key_compare(&y->activity->key, &x->activity->key);
}

static void rank(struct ranked_page *ranked)
{
    struct page *page = &ranked->page;
    struct request *request = page->request;
    const struct arg_value *args = request->args;
    struct ranking_facts facts = { .name = args[PAGE_RANKING].text,
                                   .feed = page->scan.feed,
                                   .reader = page->gate.reader,
                                   .now = clock_now(&request->engine->clock),
                                   .vars = args[PAGE_RANKING_VARS].json,
                                   .keeps_vars = args[PAGE_SCORE_VARS].flag };

    for (size_t i = 0; ranked->reactions != NULL && i < ranked->count; i++)
        ranked->items[i].reactions =
            (struct slice){ ranked->reactions[i]->value, ranked->reactions[i]->size };
    if (!policy_rank(request->engine->policy, &facts, ranked->items, ranked->count, &request->err)) {
        request_fail(request);
        return;
    }
    qsort(ranked->items, ranked->count, sizeof *ranked->items, compare_items);
    ranked->first = MIN((size_t)args[PAGE_OFFSET].integer, ranked->count);
    ranked->end = MIN(ranked->first + args[PAGE_LIMIT].integer, ranked->count);
    for (size_t i = ranked->first; i < ranked->end; i++)
        presentation_add(page->presentation, activity_of(&ranked->items[i]));
    presentation_load(page->presentation, finish, ranked);
}

static void on_reactions_loaded(void *context, const struct read_job *job)
{
    struct ranked_page *ranked = context;

    ranked->page.queries += job->queries;
    if (!request_failed_in(ranked->page.request, job))
        rank(ranked);
}

/* Returns as objects_load does. */
static bool load_reactions(struct ranked_page *ranked)
{
    struct request *request = ranked->page.request;
    char subject[sizeof "SA:" + KEY_TEXT_SIZE];

    ranked->reactions = arena_new(&request->arena, struct object *, ranked->count);
    for (size_t i = 0; i < ranked->count; i++) {
        key_format(ranked->items[i].activity->key, stpcpy(subject, "SA:"));
        ranked->reactions[i] = object_get(request->engine, &count_objects, subject);
    }
    return objects_load(request->engine, ranked->reactions, ranked->count, on_reactions_loaded, ranked);
}

static void on_scanned(struct scan *scan, bool ok)
{
    struct ranked_page *ranked = (struct ranked_page *)scan;

    if (!ok)
        request_fail(ranked->page.request);
    else if (!ranked->needs_reactions || load_reactions(ranked))
        rank(ranked);
}

static bool may_rank(const struct page *page)
{
    struct request *request = page->request;

    if (page->scan.group->kind != GROUP_FLAT)
        return fail_field(&request->err, "ranking", "is for flat feeds, and %s feeds are not flat",
                          page->scan.group->name);
    for (int i = PAGE_ID_LT; i < PAGE_ID_LT + PAGE_CURSORS; i++)
        if (request->args[i].text != NULL)
            return fail_field(&request->err, request->command->args[i].name,
                              "cannot page a ranked feed; use offset");
    return true;
}

static void start(struct page *page)
{
    struct ranked_page *ranked = (struct ranked_page *)page;
    struct request *request = page->request;
    struct scan *scan = &page->scan;
    const struct ranking *ranking =
        may_rank(page)
            ? policy_find_ranking(request->engine->policy, request->args[PAGE_RANKING].text, &request->err)
            : NULL;

    if (ranking == NULL) {
        request_fail(page->request);
        return;
    }
    ranked->needs_reactions = ranking->needs_reactions;
    scan_aim_at_window(scan);
    scan->take = take_candidate;
    scan->done = on_scanned;
    ranked->items = g_new(struct ranked_item, scan->limit);
    request_defer(page->request, release_items, ranked);
    scan_start(scan);
}

const struct page_form ranked_form = { sizeof(struct ranked_page), start };
