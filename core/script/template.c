#include "script/template.h"

#include "base/json.h"

struct tag {
    const char *start; /* of its braces */
    const char *end;   /* past them; NULL if it is not closed */
    struct slice name;
};

static bool next_tag(const char *from, struct tag *tag)
{
    if ((tag->start = strstr(from, "{{")) == NULL)
        return false;
    const char *name = tag->start + 2 + strspn(tag->start + 2, " ");
    tag->name = (struct slice){ name, strcspn(name, " {}") };
    const char *close = name + tag->name.length + strspn(name + tag->name.length, " ");
    tag->end = tag->name.length > 0 && g_str_has_prefix(close, "}}") ? close + 2 : NULL;
    return true;
}

bool template_check(const char *template, const char *path, struct error *err)
{
    bool repeating = false;

    for (struct tag tag; next_tag(template, &tag); template = tag.end) {
        if (tag.end == NULL)
            return fail_field(err, path, "has a broken tag at \"%.20s\"; write {{name}}", tag.start);
        if (strchr("#/", tag.name.bytes[0]) == NULL)
            continue;
        if (!slice_is(tag.name, repeating ? "/each" : "#each"))
            return fail_field(err, path,
                              "has \"%.*s\"; the only section is {{#each}}...{{/each}}, and it does not nest",
                              (int)(tag.end - tag.start), tag.start);
        repeating = !repeating;
    }
    return !repeating || fail_field(err, path, "has {{#each}} without {{/each}}");
}

bool template_has(const char *template, const char *name)
{
    for (struct tag tag; next_tag(template, &tag) && tag.end != NULL; template = tag.end)
        if (slice_is(tag.name, name))
            return true;
    return false;
}

static void write_value(GString *out, const json_t *value, struct slice path, bool as_html)
{
    for (const char *name = path.bytes, *end = name + path.length; name < end; name++) {
        const char *dot = memchr(name, '.', end - name) ?: end;

        value = json_object_getn(value, name, dot - name);
        name = dot;
    }
    if (value == NULL || json_is_null(value))
        return;
    g_autoptr(GString) text = g_string_new(json_string_value(value));
    if (!json_is_string(value))
        json_write(text, value);
    g_autofree char *escaped = as_html ? g_markup_escape_text(text->str, (gssize)text->len) : NULL;
    append_text(out, escaped ?: text->str);
}

/* Returns where it stopped: at the end, or past {{/each}}. */
static const char *render_part(GString *out, const char *at, const json_t *items, size_t index, bool as_html)
{
    for (struct tag tag; next_tag(at, &tag) && tag.end != NULL;) {
        append_bytes(out, at, tag.start - at);
        at = tag.end;
        if (slice_is(tag.name, "/each"))
            return at;
        if (!slice_is(tag.name, "#each"))
            write_value(out, json_array_get(items, index), tag.name, as_html);
        for (size_t i = 0; slice_is(tag.name, "#each") && i < json_array_size(items); i++)
            at = render_part(out, tag.end, items, i, as_html);
    }
    append_text(out, at);
    return at + strlen(at);
}

void template_render(GString *out, const char *template, const json_t *items, size_t index, bool as_html)
{
    render_part(out, template, items, index, as_html);
}
