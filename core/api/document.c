#include "api/document.h"

#include "api/access.h"
#include "api/arguments.h"
#include "base/json.h"

#define NAME_PUNCTUATION "_-.@:|+=~"

bool check_name(struct request *request, const char *field, const char *text, size_t most)
{
    const char *c = text;

    while (*c != '\0' && ((unsigned char)*c >= 0x80 || g_ascii_isalnum(*c) || strchr(NAME_PUNCTUATION, *c)))
        c++;
    return (*c == '\0' && c > text && (size_t)(c - text) <= most) ||
           fail_field(&request->err, field,
                      "must be 1 to %zu bytes of letters, digits and " NAME_PUNCTUATION "; got \"%.80s\"",
                      most, text);
}

bool read_data(struct request *request, const char *field, const json_t *value, size_t most,
               struct slice *text)
{
    *text = slice_of("{}");
    if (value == NULL)
        return true;
    if (!check_object(request, field, value))
        return false;
    g_autoptr(GString) json = g_string_new(NULL);
    json_write(json, value);
    *text = arena_slice(&request->arena, (struct slice){ json->str, json->len });
    return json->len <= most ||
           fail_field(&request->err, field, "has %zu bytes, and the limit is %zu", json->len, most);
}

const char *document_reference(struct request *request, const char *collection, const char *id)
{
    g_autofree char *reference =
        collection != NULL ? g_strconcat("SO:", collection, ":", id, NULL) : g_strconcat("SU:", id, NULL);

    return arena_text(&request->arena, reference);
}

void document_write_open(GString *out, const struct document *document)
{
    const char *name = strchr(document->reference, ':') + 1;

    if (g_str_has_prefix(document->reference, "SU:")) {
        g_string_append_printf(out, "{\"id\":\"%s\"", name);
    } else {
        int length = (int)strcspn(name, ":");

        g_string_append_printf(out, "{\"id\":\"%s\",\"collection\":\"%.*s\",\"foreign_id\":\"%s\"",
                               name + length + 1, length, name, name);
    }
    append_text(out, ",\"data\":");
    append_bytes(out, document->data.bytes, document->data.length);
    append_text(out, ",\"created_at\":");
    reply_write_time(out, document->created_at);
    append_text(out, ",\"updated_at\":");
    reply_write_time(out, document->updated_at);
}

static void fill_object(void *context, size_t index, const struct document *document)
{
    struct object *object = ((struct object **)context)[index];
    g_autoptr(GString) text = g_string_new(NULL);

    document_write_open(text, document);
    append_text(text, "}");
    object->value = g_memdup2(text->str, text->len);
    object->size = text->len;
}

static void load_documents(struct db *db, struct object **objects, size_t count)
{
    g_autofree const char **references = objects_names(objects, count);

    documents_read(db, references, count, fill_object, objects);
}

const struct object_type document_objects = { OBJECT_DOCUMENT, load_documents, g_free };

struct submission {
    struct request *request;
    const struct document_outcome *outcome;
};

static void make_reply(void *context, G_GNUC_UNUSED size_t index, const struct document *document)
{
    struct request *request = context;

    request->reply = g_string_new(NULL);
    document_write_open(request->reply, document);
}

static void on_written(struct change *change, void *context)
{
    const struct submission *submission = context;
    struct request *request = submission->request;

    if (change->refusal.kind == ERROR_NONE && request->command->method != METHOD_DELETE)
        make_reply(request, 0, &submission->outcome->document);
    request_end(request, &change->refusal);
}

void document_submit(struct request *request, bool checked, enum document_write write,
                     const struct document *document)
{
    if (!checked || !access_allows_else(request, request->command->user_act, NULL, true)) {
        request_fail(request);
        return;
    }
    struct submission *submission = request_state(request, struct submission);
    struct change *change = engine_change(request->engine);
    *submission =
        (struct submission){ request, change_document(change, write, document, access_user(request)) };
    request_submit(request, change, true, on_written, submission);
}

bool document_reply_with_one(struct request *request, struct db *db, const char *reference)
{
    documents_read(db, &reference, 1, make_reply, request);
    return request->reply != NULL || document_fail_missing(&request->err, reference);
}

static void write_item(void *out, G_GNUC_UNUSED size_t index, const struct document *document)
{
    reply_next_item(out);
    document_write_open(out, document);
    append_text(out, "}");
}

void document_write_found(struct db *db, GString *out, const char *prefix, const char *const *names)
{
    g_autoptr(GPtrArray) references = g_ptr_array_new_with_free_func(g_free);

    for (; *names != NULL; names++)
        g_ptr_array_add(references, g_strconcat(prefix, *names, NULL));
    append_text(out, "[");
    documents_read(db, (const char *const *)references->pdata, references->len, write_item, out);
    append_text(out, "]");
}

void document_read(struct request *request, void (*read)(struct request *request, struct db *db))
{
    if (access_allows_else(request, ACT_READ, NULL, true))
        request_read(request, read);
    else
        request_fail(request);
}
