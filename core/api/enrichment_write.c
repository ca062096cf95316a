/* Writing what enrichment.c has loaded. */
#include "api/enrichment.h"
#include "api/render.h"

static void append_slice(GString *out, struct slice text)
{
    if (text.bytes != NULL)
        append_bytes(out, text.bytes, text.length);
}

static void write_quoted(GString *out, const char *before, struct slice text)
{
    append_text(out, before);
    append_text(out, "\"");
    append_slice(out, text);
    append_text(out, "\"");
}

/* Starts a member of the object that is being written. */
static void write_name(GString *out, struct slice name)
{
    write_quoted(out, out->str[out->len - 1] == '{' ? "" : ",", name);
    append_text(out, ":");
}

static bool has_room(const struct enrichment *enrichment)
{
    return enrichment->bytes < (enrichment->options.bytes_each ?: REPLY_EXPANSION_BYTES_MAX);
}

static void write_dangling(GString *out, enum reference_type type, struct slice reference)
{
    static const char *const names[] = { [REFERENCE_USER] = "user",
                                         [REFERENCE_ENTRY] = "object",
                                         [REFERENCE_ACTIVITY] = "activity",
                                         [REFERENCE_REACTION] = "reaction" };
    const char *id = reference.bytes + strlen("SU:");
    const char *end = reference.bytes + reference.length;

    write_quoted(out, "{\"error\":\"ReferenceNotFound\",\"reference\":", reference);
    write_quoted(out, ",\"reference_type\":", slice_of(names[type]));
    if (type == REFERENCE_ENTRY) {
        const char *colon = memchr(id, ':', end - id);

        write_quoted(out, ",\"collection\":", (struct slice){ id, colon - id });
        id = colon + 1;
    }
    write_quoted(out, ",\"id\":", (struct slice){ id, end - id });
    append_text(out, "}");
}

static bool write_document(struct enrichment *enrichment, GString *out, const struct object *document)
{
    if (document == NULL || document->value == NULL)
        return false;
    append_bytes(out, document->value, document->size);
    enrichment->bytes += document->size;
    return true;
}

void enrichment_write_link(struct enrichment *enrichment, GString *out, const struct link_node *link)
{
    if (link->too_large || !has_room(enrichment)) {
        write_quoted(out, "", link->reference);
    } else if (link->activity != NULL) {
        enrichment->bytes += link->activity->text.length;
        enrichment_write_activity(enrichment, out, link->activity, NULL);
        append_text(out, "}");
    } else if (link->reaction != NULL) {
        enrichment_write_reaction(enrichment, out, link->reaction);
        append_text(out, "}");
    } else if (link->type == REFERENCE_REACTION || !write_document(enrichment, out, link->object)) {
        write_dangling(out, link->type, link->reference);
    }
}

/* The reactions of `kind`, as a member. */
static void write_kind(struct enrichment *enrichment, GString *out, const struct list_node *list,
                       const char *kind)
{
    write_name(out, slice_of(kind));
    append_text(out, "[");
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].reaction->kind, kind) == 0) {
            reply_next_item(out);
            enrichment_write_reaction(enrichment, out, &list->items[i]);
            append_text(out, "}");
        }
    }
    append_text(out, "]");
}

static bool is_first_of_its_kind(const struct list_node *list, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(list->items[i].reaction->kind, list->items[index].reaction->kind) == 0)
            return false;
    return true;
}

/* Returns the first list that there was no room for, or NULL. */
static const struct list_node *write_lists(struct enrichment *enrichment, GString *out, const char *name,
                                           const struct list_node *list)
{
    write_name(out, slice_of(name));
    append_text(out, "{");
    for (; list != NULL && has_room(enrichment); list = list->next)
        for (size_t i = 0; i < list->count; i++)
            if (is_first_of_its_kind(list, i))
                write_kind(enrichment, out, list, list->items[i].reaction->kind);
    append_text(out, "}");
    return list;
}

void enrichment_write_reaction(struct enrichment *enrichment, GString *out, const struct reaction_node *node)
{
    append_slice(out, node->reaction->text);
    enrichment->bytes += node->reaction->text.length;
    append_text(out, ",\"user\":");
    if (!write_document(enrichment, out, node->user))
        write_dangling(out, REFERENCE_USER, slice_of(node->reaction->user_reference));
    write_lists(enrichment, out, "latest_children", node->children);
    if (enrichment->options.own_children)
        write_lists(enrichment, out, "own_children", node->own_children);
}

static void write_counts(GString *out, struct slice counts, const char *const *kinds)
{
    append_text(out, ",\"reaction_counts\":");
    if (kinds == NULL && counts.length > 0) {
        append_slice(out, counts);
        return;
    }
    append_text(out, "{");
    for (struct json_member kind = { 0 }; json_next_member(counts, &kind);) {
        if (render_keeps(kinds, kind.name)) {
            write_name(out, kind.name);
            append_slice(out, kind.value);
        }
    }
    append_text(out, "}");
}

/* Everything in it is escaped for a URL, which leaves nothing to escape for JSON. */
static void write_next(const struct enrichment *enrichment, GString *out, const char *activity_id,
                       const struct list_node *list, size_t shown)
{
    const struct request *request = enrichment->rounds.request;
    g_autofree char *kind = g_strndup(list->kind.bytes, list->kind.length);

    if (request->http_host != NULL) {
        append_text(out, request->http_secure ? "https://" : "http://");
        g_string_append_uri_escaped(out, request->http_host, ":[]", FALSE);
    }
    append_text(out, API_PREFIX "reaction/activity_id/");
    append_text(out, activity_id);
    append_text(out, "/");
    g_string_append_uri_escaped(out, kind, NULL, FALSE);
    append_text(out, "/?");
    if (shown > 0) {
        append_text(out, "id_lt=");
        g_string_append_uri_escaped(out, list->items[shown - 1].reaction->id, NULL, FALSE);
        append_text(out, "&");
    }
    append_text(out, "limit=");
    append_integer(out, (int64_t)list->limit);
    append_text(out, enrichment->options.own_children ? "&withOwnChildren=true" : "&withOwnChildren=false");
}

static void write_latest(struct enrichment *enrichment, GString *out, const struct activity_node *node)
{
    const struct list_node *unwritten = write_lists(enrichment, out, "latest_reactions", node->latest);
    bool written = true;

    append_text(out, ",\"latest_reactions_extra\":{");
    for (const struct list_node *list = node->latest; list != NULL; list = list->next) {
        written &= list != unwritten;
        if (list->count == 0 && !list->more)
            continue;
        write_name(out, list->kind);
        append_text(out, "{\"next\":\"");
        if (list->more || !written)
            write_next(enrichment, out, node->counts->name + strlen("SA:"), list, written ? list->count : 0);
        append_text(out, "\"}");
    }
    append_text(out, "}");
}

void enrichment_write_activity(struct enrichment *enrichment, GString *out, const struct activity_node *node,
                               const char *origin)
{
    const struct enrichment_options *options = &enrichment->options;
    const char *at = node->text.bytes;

    for (const struct cut *cut = node->cuts; cut != NULL; cut = cut->next) {
        append_bytes(out, at, cut->text.bytes - at);
        if (cut->link.type != REFERENCE_NONE)
            enrichment_write_link(enrichment, out, &cut->link);
        at = cut->text.bytes + cut->text.length;
    }
    append_bytes(out, at, node->text.bytes + node->text.length - 1 - at);
    render_origin(out, origin);
    if (options->counts)
        write_counts(out, (struct slice){ node->counts->value, node->counts->size }, options->kinds);
    if (options->recent)
        write_latest(enrichment, out, node);
    if (options->own)
        write_lists(enrichment, out, "own_reactions", node->own);
}
