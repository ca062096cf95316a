/* Users: the profiles that `SU:` references name. */
#include "api/access.h"
#include "api/arguments.h"
#include "api/document.h"
#include "base/json.h"
#include "store/follow_lists.h"

enum { ID, DATA, GET_OR_CREATE };
enum { WITH_FOLLOW_COUNTS = 1 };
enum { USERS, OVERRIDE };

static bool read_user(struct request *request, const char *id, const json_t *data, struct document *user)
{
    *user = (struct document){ .reference = document_reference(request, NULL, id), .maker = id };
    return access_is_user(request, id) && check_name(request, "id", id, NAME_BYTES_MAX) &&
           read_data(request, "data", data, DOCUMENT_BYTES_MAX, &user->data);
}

static void write_one(struct request *request, enum document_write write)
{
    struct document user;
    bool checked = read_user(request, request->args[ID].text, request->args[DATA].json, &user);

    document_submit(request, checked, write, &user);
}

static void run_add(struct request *request)
{
    write_one(request, request->args[GET_OR_CREATE].flag ? DOCUMENT_ADD_IF_ABSENT : DOCUMENT_ADD);
}

static void run_update(struct request *request)
{
    write_one(request, DOCUMENT_UPDATE);
}

static void run_delete(struct request *request)
{
    write_one(request, DOCUMENT_DELETE);
}

static void read_one(struct request *request, struct db *db)
{
    const char *id = request->args[ID].text;

    if (!document_reply_with_one(request, db, document_reference(request, NULL, id)) ||
        !request->args[WITH_FOLLOW_COUNTS].flag)
        return;
    g_autofree char *posts = g_strconcat("user:", id, NULL);
    g_autofree char *timeline = g_strconcat("timeline:", id, NULL);
    append_integer(request_member(request, "followers_count"),
                   follows_count(db, posts, true, "[\"timeline\"]"));
    append_integer(request_member(request, "following_count"),
                   follows_count(db, timeline, false, "[\"user\"]"));
}

static void run_get(struct request *request)
{
    document_read(request, read_one);
}

static void read_many(struct request *request, struct db *db)
{
    document_write_found(db, request_member(request, "users"), "SU:", request->args[USERS].list);
}

static void run_get_many(struct request *request)
{
    document_read(request, read_many);
}

struct batch {
    struct request *request;
    size_t count;
    const struct document_outcome *outcomes[DOCUMENTS_MAX];
};

static void reply_with_changed(struct change *change, void *context)
{
    const struct batch *batch = context;
    bool deleted = batch->request->command->method == METHOD_DELETE;
    GString *out = request_member(batch->request, deleted ? "deleted_user_ids" : "created_users");

    append_text(out, "[");
    for (size_t i = 0; i < batch->count; i++) {
        const struct document *user = &batch->outcomes[i]->document;

        if (!batch->outcomes[i]->changed)
            continue;
        reply_next_item(out);
        if (deleted) {
            json_write_string(out, slice_of(user->maker));
        } else {
            document_write_open(out, user);
            append_text(out, "}");
        }
    }
    append_text(out, "]");
    request_end(batch->request, &change->refusal);
}

static bool add_each(struct batch *batch, struct change *change)
{
    struct request *request = batch->request;
    const json_t *users = request->args[USERS].json;
    enum document_write write = request->args[OVERRIDE].flag ? DOCUMENT_UPSERT : DOCUMENT_ADD_IF_ABSENT;

    if (!check_array(request, "users", users, DOCUMENTS_MAX))
        return false;
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *item = json_array_get(users, i);
        const char *id = NULL;
        struct document user;

        if (!check_object(request, "user", item) || !read_text(request, item, "id", true, &id) ||
            !read_user(request, id, json_given(item, "data"), &user))
            return request_blame_item(request, "users", i);
        batch->outcomes[batch->count++] = change_document(change, write, &user, NULL);
    }
    return true;
}

static bool delete_each(struct batch *batch, struct change *change)
{
    for (const char *const *id = batch->request->args[USERS].list; *id != NULL; id++) {
        struct document user = { .reference = document_reference(batch->request, NULL, *id) };

        batch->outcomes[batch->count++] = change_document(change, DOCUMENT_DELETE_IF_PRESENT, &user, NULL);
    }
    return true;
}

static void run_batch(struct request *request)
{
    struct batch *batch = request_state(request, struct batch);
    struct change *change = engine_change(request->engine);

    batch->request = request;
    bool built = (request->command->method == METHOD_DELETE ? delete_each : add_each)(batch, change);
    request_submit(request, change, built, reply_with_changed, batch);
}

#define ARG_ID(where)                                                                             \
    {                                                                                             \
        "id", ARG_TEXT, (where), .doc = "The user's id.", .required = true, .max = NAME_BYTES_MAX \
    }
#define ARG_IDS                                                                           \
    {                                                                                     \
        "ids", ARG_LIST, .doc = "The users' ids.", .required = true, .max = DOCUMENTS_MAX \
    }

const struct command user_commands[] = {
    { .name = "user.add",
      .summary = "Create a user.",
      .run = run_add,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "user" },
      .resource = "users",
      .user_act = ACT_ADD,
      .args = {
          [ID] = ARG_ID(IN_FIELD),
          [DATA] = ARG_DATA(false, "The profile, an object that any user may read."),
          [GET_OR_CREATE] = { "get_or_create", ARG_FLAG, .doc = "If the user exists, return it unchanged." },
      } },
    { .name = "user.get",
      .summary = "Get a user.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "user/{id}" },
      .resource = "users",
      .user_act = ACT_READ,
      .args = {
          [ID] = ARG_ID(IN_PATH),
          [WITH_FOLLOW_COUNTS] = { "with_follow_counts", ARG_FLAG, .doc = "Count the user's timeline-to-user follows, both ways." },
      } },
    { .name = "user.update",
      .summary = "Replace a user's data.",
      .run = run_update,
      .submits_at_once = true,
      .method = METHOD_PUT,
      .paths = { "user/{id}" },
      .resource = "users",
      .user_act = ACT_EDIT,
      .args = { [ID] = ARG_ID(IN_PATH), [DATA] = ARG_DATA(true, "The whole of the new profile.") } },
    { .name = "user.delete",
      .summary = "Delete a user's profile. Their activities, reactions and follows stay.",
      .run = run_delete,
      .submits_at_once = true,
      .method = METHOD_DELETE,
      .paths = { "user/{id}" },
      .resource = "users",
      .user_act = ACT_REMOVE,
      .args = { ARG_ID(IN_PATH) } },
    { .name = "user.add_many",
      .summary = "Create users, and list those that were written.",
      .run = run_batch,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "users" },
      .resource = "users",
      .args = {
          [USERS] = { "users", ARG_JSON, IN_FIELD, .doc = "An array of {id, data}.", .required = true },
          [OVERRIDE] = { "override", ARG_FLAG, IN_FIELD, .doc = "Replace the data of users that exist, rather than skip them.", .alias = "override_existing" },
      } },
    { .name = "user.get_many",
      .summary = "Get users. Unknown ones are left out.",
      .run = run_get_many,
      .method = METHOD_GET,
      .paths = { "users" },
      .resource = "users",
      .user_act = ACT_READ,
      .args = { ARG_IDS } },
    { .name = "user.delete_many",
      .summary = "Delete users' profiles, and list those that existed.",
      .run = run_batch,
      .submits_at_once = true,
      .method = METHOD_DELETE,
      .paths = { "users" },
      .resource = "users",
      .args = { ARG_IDS } },
    { 0 },
};
