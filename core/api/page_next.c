/* The link to the next page. */
#include "api/page.h"

static void append_escaped(GString *out, const char *text)
{
    g_string_append_uri_escaped(out, text, NULL, FALSE);
}

static GString *begin_parameter(const struct page *page, const char *name)
{
    GString *out = page->request->reply;

    append_text(out, "&");
    append_text(out, name);
    append_text(out, "=");
    return out;
}

void next_begin(const struct page *page)
{
    GString *out = page->request->reply;
    size_t group_length = strlen(page->scan.group->name);

    append_text(out, presentation_is_enriched(page->presentation) ? API_PREFIX "enrich/feed/"
                                                                  : API_PREFIX "feed/");
    append_bytes(out, page->scan.feed, group_length);
    append_text(out, "/");
    append_escaped(out, page->scan.feed + group_length + 1);
    append_text(out, "/?api_key=");
    append_text(out, page->request->api->credentials.key);
}

void next_add_key(const struct page *page, const char *name, struct key key)
{
    char text[KEY_TEXT_SIZE];

    key_format(key, text);
    append_bytes(begin_parameter(page, name), text, sizeof text - 1);
}

void next_add_text(const struct page *page, const char *name, const char *text)
{
    append_escaped(begin_parameter(page, name), text);
}

void next_add_integer(const struct page *page, const char *name, int64_t value)
{
    append_integer(begin_parameter(page, name), value);
}

void next_end(const struct page *page)
{
    const struct request *request = page->request;
    const struct arg *args = request->command->args;

    next_add_integer(page, "limit", request->args[PAGE_LIMIT].integer);
    for (int i = 0; i < ARGS_MAX && args[i].name != NULL; i++)
        if (args[i].carried && request->args[i].text != NULL)
            next_add_text(page, args[i].name, request->args[i].text);
}
