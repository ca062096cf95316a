/* A page of the groups of an aggregated or notification feed. */
#include "api/page_marks.h"
#include "base/json.h"
#include "feed/marking.h"

#define SHOWN_MEMBERS_MAX 15

struct grouped_page {
    struct page page;
    struct object *marks; /* NULL in an aggregated feed */
    struct tally tally;
    bool failed;
    struct bookmark bookmark;
    struct lineup lineup; /* narrowed to the page, though what lies beyond it is still in `places` */
    size_t span_end;
};

static bool take_member(struct scan *scan, const struct item *item)
{
    struct grouped_page *grouped = (struct grouped_page *)scan;

    grouped->failed = !tally_add(&grouped->tally, item, page_wants(scan, item->activity));
    return !grouped->failed;
}

static void write_id(GString *out, const struct cluster *cluster)
{
    char uuid[KEY_TEXT_SIZE];

    key_format(cluster->id, uuid);
    append_text(out, uuid);
    append_text(out, ".");
    append_text(out, cluster->key);
}

static void write_field(GString *out, const char *label, const struct member *member, const char *field)
{
    struct slice value = json_find_member(member->activity->record.body, slice_of(field));

    append_text(out, label);
    append_bytes(out, value.bytes, value.length);
}

static void write_cluster(const struct grouped_page *grouped, const struct cluster *cluster, GString *id)
{
    GString *out = grouped->page.request->reply;
    const struct member *member = cluster->first;

    reply_next_item(out);
    append_text(out, "{\"id\":");
    write_id(g_string_truncate(id, 0), cluster);
    json_write_string(out, slice_of(id->str));
    append_text(out, ",\"group\":");
    json_write_string(out, slice_of(cluster->key));
    write_field(out, ",\"verb\":", cluster->first, "verb");
    write_field(out, ",\"created_at\":", cluster->last, "time");
    write_field(out, ",\"updated_at\":", cluster->first, "time");
    append_text(out, ",\"activity_count\":");
    append_integer(out, cluster->size);
    append_text(out, ",\"actor_count\":");
    append_integer(out, cluster_count_actors(cluster));
    if (grouped->marks != NULL) {
        append_text(out, marks_cover(grouped->marks, cluster, MARK_SEEN) ? ",\"is_seen\":true"
                                                                         : ",\"is_seen\":false");
        append_text(out, marks_cover(grouped->marks, cluster, MARK_READ) ? ",\"is_read\":true"
                                                                         : ",\"is_read\":false");
    }
    append_text(out, ",\"activities\":[");
    for (int i = 0; i < SHOWN_MEMBERS_MAX && member != NULL; i++, member = member->next)
        page_write_item(&grouped->page, member->activity, member->origin);
    append_text(out, "]}");
}

static void write_counts(const struct grouped_page *grouped)
{
    const struct tally *tally = &grouped->tally;

    for (int kind = 0; kind < MARK_KINDS; kind++) {
        int64_t count = 0;

        for (size_t i = 0; i < tally->cluster_count; i++)
            count += tally->clusters[i].size > 0 && !marks_cover(grouped->marks, &tally->clusters[i], kind);
        append_integer(request_member(grouped->page.request, kind == MARK_SEEN ? "unseen" : "unread"), count);
    }
}

static void write_next(struct grouped_page *grouped, const char *last_id)
{
    bookmark_advance(&grouped->bookmark, &grouped->lineup, grouped->lineup.end, grouped->tally.began_at);

    g_autofree char *position = bookmark_encode(&grouped->bookmark);
    next_begin(&grouped->page);
    next_add_text(&grouped->page, "id_lt", last_id);
    next_end(&grouped->page);
    next_add_text(&grouped->page, "position", position);
}

static void finish(void *context)
{
    struct grouped_page *grouped = context;
    struct lineup *lineup = &grouped->lineup;
    GString *out = grouped->page.request->reply;
    g_autoptr(GString) id = g_string_new(NULL);

    for (size_t i = lineup->first; i < lineup->end; i++) {
        write_cluster(grouped, lineup->places[i].cluster, id);
        if (out->len >= PAGE_BYTES_MAX)
            lineup->end = i + 1;
    }
    append_text(out, "],\"next\":\"");
    if (lineup->first < lineup->end && lineup->end < grouped->span_end)
        write_next(grouped, id->str);
    append_text(out, "\"");
    if (grouped->marks == NULL) {
        page_reply(&grouped->page);
        return;
    }
    write_counts(grouped);
    page_mark_and_reply(&grouped->page, grouped->marks, &grouped->tally, &lineup->places[lineup->first],
                        lineup->end - lineup->first);
}

/* A group that is not there has most likely left the window, and so lies below all the others. */
static struct key place_of(const struct tally *tally, struct key id)
{
    const struct cluster *cluster = tally_find(tally, id.tag);

    return cluster != NULL && cluster->size > 0 ? cluster->first->activity->record.key
                                                : key_above(KEY_BOTTOM);
}

static void place_cursors(struct grouped_page *grouped)
{
    struct page *page = &grouped->page;

    for (int i = 0; i < PAGE_CURSORS; i++)
        if (page->request->args[PAGE_ID_LT + i].text != NULL)
            page->cursors[i] = place_of(&grouped->tally, page->cursors[i]);
    page_span(page, &grouped->bookmark.from, &grouped->bookmark.to);
}

static bool continues_chain(const struct arg_value *args)
{
    return args[PAGE_POSITION].text != NULL && args[PAGE_ID_LT].text != NULL;
}

static void choose_clusters(struct grouped_page *grouped)
{
    struct request *request = grouped->page.request;
    struct lineup *lineup = &grouped->lineup;

    if (!continues_chain(request->args))
        place_cursors(grouped);
    *lineup = lineup_from(&grouped->tally, &grouped->bookmark, &request->arena);
    grouped->span_end = lineup->end;
    lineup->first = MIN(lineup->first + request->args[PAGE_OFFSET].integer, lineup->end);
    lineup->end = MIN(lineup->first + request->args[PAGE_LIMIT].integer, lineup->end);
}

static void on_scanned(struct scan *scan, bool ok)
{
    struct grouped_page *grouped = (struct grouped_page *)scan;
    struct presentation *presentation = grouped->page.presentation;

    if (!ok || grouped->failed) {
        request_fail(grouped->page.request);
        return;
    }
    choose_clusters(grouped);
    if (presentation_is_plain(presentation)) {
        finish(grouped);
        return;
    }
    for (size_t i = grouped->lineup.first; i < grouped->lineup.end; i++) {
        const struct member *member = grouped->lineup.places[i].cluster->first;

        for (int shown = 0; shown < SHOWN_MEMBERS_MAX && member != NULL; shown++, member = member->next)
            presentation_add(presentation, member->activity);
    }
    presentation_load(presentation, finish, grouped);
}

static void scan_window(struct grouped_page *grouped)
{
    struct scan *scan = &grouped->page.scan;

    scan_aim_at_window(scan);
    scan->take = take_member;
    scan->done = on_scanned;
    tally_begin(&grouped->tally, scan);
    request_defer(grouped->page.request, (GDestroyNotify)tally_clear, &grouped->tally);
    scan_start(scan);
}

static void on_marks_loaded(void *context, const struct read_job *job)
{
    struct grouped_page *grouped = context;

    grouped->page.queries += job->queries;
    if (!request_failed_in(grouped->page.request, job))
        scan_window(grouped);
}

static bool read_position(struct request *request, struct bookmark *bookmark)
{
    bookmark->as_of = INT64_MAX;
    return !continues_chain(request->args) || bookmark_decode(request->args[PAGE_POSITION].text, bookmark) ||
           fail_field(&request->err, "position", "must be as a page's `next` gave it");
}

static void start(struct page *page)
{
    struct grouped_page *grouped = (struct grouped_page *)page;
    struct request *request = page->request;
    bool has_marks = page->scan.group->kind == GROUP_NOTIFICATION;

    if (!read_position(request, &grouped->bookmark) || (has_marks && !page_may_mark(page))) {
        request_fail(request);
        return;
    }
    if (has_marks)
        grouped->marks =
            request_defer(request, (GDestroyNotify)object_unref, marks_get(request->engine, page->scan.feed));
    if (objects_load(request->engine, &grouped->marks, has_marks, on_marks_loaded, grouped))
        scan_window(grouped);
}

const struct page_form grouped_form = { sizeof(struct grouped_page), start };
