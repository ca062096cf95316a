/* Collections: the objects that `SO:` references name. */
#include "api/access.h"
#include "api/arguments.h"
#include "api/document.h"
#include "base/json.h"
#include "base/name.h"

enum { COLLECTION, ID, DATA, USER };
enum { BODY_ID = DATA + 1 };

/* It has no colon, so a reference splits in one way only. */
static bool check_collection(struct request *request, const char *name)
{
    return (feed_id_valid(name) && strlen(name) <= NAME_BYTES_MAX) ||
           fail_field(&request->err, "collection",
                      "must be 1 to %d bytes of letters, digits, _ and -; got \"%.80s\"", NAME_BYTES_MAX,
                      name);
}

static bool name_entry(struct request *request, const char *collection, const char *id,
                       struct document *entry)
{
    *entry = (struct document){ .reference = document_reference(request, collection, id) };
    return check_collection(request, collection) && check_name(request, "id", id, NAME_BYTES_MAX);
}

static bool read_entry(struct request *request, const char *collection, const char *id, const json_t *data,
                       struct document *entry)
{
    return name_entry(request, collection, id, entry) &&
           read_data(request, "data", data, DOCUMENT_BYTES_MAX, &entry->data) &&
           (json_object_size(data) > 0 || fail_field(&request->err, "data", "may not be empty"));
}

static void run_add(struct request *request)
{
    const struct arg_value *args = request->args;
    g_autofree char *id =
        args[ID].text != NULL && *args[ID].text != '\0' ? g_strdup(args[ID].text) : g_uuid_string_random();
    struct document entry;
    bool checked = read_entry(request, args[COLLECTION].text, id, args[DATA].json, &entry) &&
                   (args[USER].text == NULL || access_is_user(request, args[USER].text));

    entry.maker = access_user(request) ?: args[USER].text;
    document_submit(request, checked, DOCUMENT_ADD, &entry);
}

static void run_update(struct request *request)
{
    const struct arg_value *args = request->args;
    struct document entry;
    bool checked = read_entry(request, args[COLLECTION].text, args[ID].text, args[DATA].json, &entry) &&
                   (args[BODY_ID].text == NULL || strcmp(args[BODY_ID].text, args[ID].text) == 0 ||
                    fail_field(&request->err, "id", "cannot be changed"));

    document_submit(request, checked, DOCUMENT_UPDATE, &entry);
}

static void run_delete(struct request *request)
{
    struct document entry;
    bool checked = name_entry(request, request->args[COLLECTION].text, request->args[ID].text, &entry);

    document_submit(request, checked, DOCUMENT_DELETE, &entry);
}

static void read_one(struct request *request, struct db *db)
{
    struct document entry;

    if (name_entry(request, request->args[COLLECTION].text, request->args[ID].text, &entry))
        document_reply_with_one(request, db, entry.reference);
}

static void run_get(struct request *request)
{
    document_read(request, read_one);
}

static bool upsert(struct request *request, struct change *change)
{
    json_t *collections = request->args[0].json;
    const char *collection = NULL;
    json_t *items = NULL;
    size_t total = 0;

    if (!check_object(request, "data", collections))
        return false;
    json_object_foreach(collections, collection, items) {
        if (!check_collection(request, collection) || !check_array(request, collection, items, DOCUMENTS_MAX))
            return false;
        if ((total += json_array_size(items)) > DOCUMENTS_MAX)
            return fail_field(&request->err, "data", "has more than %d entries", DOCUMENTS_MAX);
        for (size_t i = 0; i < json_array_size(items); i++) {
            const json_t *item = json_array_get(items, i);
            const char *id = NULL;
            struct document entry;

            if (!check_object(request, "entry", item) || !read_text(request, item, "id", true, &id) ||
                !read_entry(request, collection, id, item, &entry))
                return request_blame_item(request, collection, i);
            change_document(change, DOCUMENT_UPSERT, &entry, NULL);
        }
    }
    json_write(request_member(request, "data"), collections);
    return true;
}

static void select_entries(struct request *request, struct db *db)
{
    GString *out = request_member(request, "response");

    append_text(out, "{\"data\":");
    document_write_found(db, out, "SO:", request->args[0].list);
    append_text(out, "}");
}

static bool delete_many(struct request *request, struct change *change)
{
    struct document entry;

    for (const char *const *id = request->args[ID].list; *id != NULL; id++) {
        if (!name_entry(request, request->args[COLLECTION].text, *id, &entry))
            return false;
        change_document(change, DOCUMENT_DELETE_IF_PRESENT, &entry, NULL);
    }
    return true;
}

#define ARG_COLLECTION                                                   \
    {                                                                    \
        "collection", ARG_TEXT, IN_PATH, .doc = "The collection's name." \
    }
#define ARG_ENTRY                                            \
    {                                                        \
        "entry", ARG_TEXT, IN_PATH, .doc = "The entry's id." \
    }

const struct command collection_commands[] = {
    { .name = "collection.add",
      .summary = "Add an entry to a collection.",
      .run = run_add,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "collections/{collection}" },
      .resource = "collections",
      .user_act = ACT_ADD,
      .args = {
          [COLLECTION] = ARG_COLLECTION,
          [ID] = { "id", ARG_TEXT, IN_FIELD, .doc = "The entry's id; a UUID if left out." },
          [DATA] = ARG_DATA(true, "An object that is not empty. Any user may read it."),
          [USER] = { "user_id", ARG_TEXT, IN_FIELD, .doc = "The user who may change it, for a server token.", .max = NAME_BYTES_MAX },
      } },
    { .name = "collection.get",
      .summary = "Get an entry.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "collections/{collection}/{entry}" },
      .resource = "collections",
      .user_act = ACT_READ,
      .args = { ARG_COLLECTION, ARG_ENTRY } },
    { .name = "collection.update",
      .summary = "Replace an entry's data.",
      .run = run_update,
      .submits_at_once = true,
      .method = METHOD_PUT,
      .paths = { "collections/{collection}/{entry}" },
      .resource = "collections",
      .user_act = ACT_EDIT,
      .args = {
          [COLLECTION] = ARG_COLLECTION,
          [ID] = ARG_ENTRY,
          [DATA] = ARG_DATA(true, "The whole of the new data."),
          [BODY_ID] = { "id", ARG_TEXT, IN_FIELD, .doc = "If given, it must be the entry's id." },
      } },
    { .name = "collection.delete",
      .summary = "Delete an entry.",
      .run = run_delete,
      .submits_at_once = true,
      .method = METHOD_DELETE,
      .paths = { "collections/{collection}/{entry}" },
      .resource = "collections",
      .user_act = ACT_REMOVE,
      .args = { ARG_COLLECTION, ARG_ENTRY } },
    { .name = "collection.upsert",
      .summary = "Add or replace entries of any collections.",
      .write = upsert,
      .method = METHOD_POST,
      .paths = { "collections" },
      .resource = "collections",
      .args = { ARG_DATA(true, "From each collection's name to an array of objects, each with an id.") } },
    { .name = "collection.select",
      .summary = "Get entries of any collections. Unknown ones are left out.",
      .read = select_entries,
      .method = METHOD_GET,
      .paths = { "collections" },
      .resource = "collections",
      .args = { { "foreign_ids", ARG_LIST, .doc = "Entries, as collection:id.", .required = true, .max = DOCUMENTS_MAX } } },
    { .name = "collection.delete_many",
      .summary = "Delete entries of one collection.",
      .write = delete_many,
      .method = METHOD_DELETE,
      .paths = { "collections" },
      .resource = "collections",
      .args = {
          [COLLECTION] = { "collection_name", ARG_TEXT, .doc = "The collection's name.", .required = true },
          [ID] = { "ids", ARG_LIST, .doc = "The entries' ids.", .required = true, .max = DOCUMENTS_MAX },
      } },
    { 0 },
};
