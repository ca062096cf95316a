#include "api/page_marks.h"

#include "api/access.h"
#include "base/name.h"
#include "feed/marking.h"

static const struct arg_value *mark_argument(const struct page *page, enum mark_kind kind)
{
    return &page->request->args[kind == MARK_SEEN ? PAGE_MARK_SEEN : PAGE_MARK_READ];
}

static bool says(const struct arg_value *value, const char *word)
{
    return value->text != NULL && g_ascii_strcasecmp(value->text, word) == 0;
}

static bool asks(const struct page *page, enum mark_kind kind)
{
    const struct arg_value *value = mark_argument(page, kind);

    return value->text != NULL && !says(value, "false") && !says(value, "0");
}

bool page_may_mark(const struct page *page)
{
    struct request *request = page->request;
    const char *user = access_user(request);

    if (!asks(page, MARK_SEEN) && !asks(page, MARK_READ))
        return true;
    return (request->token != NULL && (user == NULL || strcmp(user, feed_name_id(page->scan.feed)) == 0)) ||
           fail(&request->err, ERROR_NOT_ALLOWED, "only the owner of %s may mark it seen or read",
                page->scan.feed);
}

/* A comma in a key splits its id in two. The first part still has the UUID, and the rest names nothing. */
static void choose_named(const struct tally *tally, const char *const *ids, enum mark_kind kind)
{
    for (struct key id; *ids != NULL; ids++) {
        struct cluster *cluster = page_parse_group_id(*ids, &id) ? tally_find(tally, id.tag) : NULL;

        if (cluster != NULL && cluster->size > 0)
            cluster->to_mark[kind] = true;
    }
}

static void on_marked(struct change *change, void *context)
{
    struct page *page = context;

    if (change->refusal.kind != ERROR_NONE)
        request_end(page->request, &change->refusal);
    else
        page_reply(page);
}

void page_mark_and_reply(struct page *page, const struct object *marks, const struct tally *tally,
                         const struct place *shown, size_t shown_count)
{
    bool everything[MARK_KINDS] = { false };
    bool any = false;

    for (int kind = 0; kind < MARK_KINDS; kind++) {
        const struct arg_value *value = mark_argument(page, kind);

        if (says(value, "true") || says(value, "1") || says(value, "all")) {
            everything[kind] = !page_is_filtered(page);
            for (size_t i = 0; i < tally->cluster_count; i++)
                tally->clusters[i].to_mark[kind] = tally->clusters[i].size > 0;
        } else if (says(value, "current")) {
            for (size_t i = 0; i < shown_count; i++)
                shown[i].cluster->to_mark[kind] = true;
        } else if (asks(page, kind)) {
            choose_named(tally, value->list, kind);
        }
        any |= asks(page, kind);
    }

    struct change *change = any ? marks_plan(marks, tally, everything) : NULL;
    if (change != NULL)
        request_submit(page->request, change, true, on_marked, page);
    else
        page_reply(page);
}
