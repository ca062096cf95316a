#include "api/host.h"

#include "api/api.h"
#include "base/json.h"
#include "base/name.h"
#include "store/activities.h"
#include "store/documents.h"
#include "store/follow_lists.h"
#include "store/relations.h"

const char *const group_kind_names[] = { "flat", "aggregated", "notification" };
const char *const audience_names[] = { "server", "owner", "any" };

/* Those that belong with the hook that is running. */
static const struct config *settings_of(const struct api *api)
{
    return api->rehearsed ?: api->engine->config;
}

/* Checks that the first `count` arguments are strings, and puts them in `texts`. */
static struct db *begin(void *context, const json_t *args, const char **texts, size_t count,
                        struct error *err)
{
    const struct api *api = context;

    for (size_t i = 0; i < count; i++) {
        if ((texts[i] = json_string_value(json_array_get(args, i))) == NULL) {
            fail(err, ERROR_INPUT, "argument %zu must be a string", i + 1);
            return NULL;
        }
    }
    if (api->engine == NULL) {
        fail(err, ERROR_UNAVAILABLE, "no store is open");
        return NULL;
    }
    return store_loop_db(api->engine->store);
}

/* A failed read must throw: "not found" could open a gate. */
static json_t *end(const struct db *db, json_t *result, struct error *err)
{
    if (!db_failed(db))
        return result;
    *err = db->failure;
    json_decref(result);
    return NULL;
}

static json_t *now(void *context, const json_t *args, struct error *err)
{
    if (begin(context, args, NULL, 0, err) == NULL)
        return NULL;
    return json_real((double)clock_now(&((struct api *)context)->engine->clock) / SECOND);
}

static json_t *follows(void *context, const json_t *args, struct error *err)
{
    const char *names[2];
    struct db *db = begin(context, args, names, 2, err);

    return db != NULL ? end(db, json_boolean(follow_find(db, names[0], names[1], false, NULL, NULL)), err)
                      : NULL;
}

static void describe_follow(void *context, const struct follow_row *row)
{
    json_object_set_new(context, "created_at", json_real((double)row->created_at / SECOND));
    if (row->data.length > 0)
        json_object_set_new(context, "data", json_read_own(row->data));
}

static json_t *follow(void *context, const json_t *args, struct error *err)
{
    const char *names[2];
    struct db *db = begin(context, args, names, 2, err);
    json_auto_t *found = json_object();

    if (db == NULL)
        return NULL;
    bool open = follow_find(db, names[0], names[1], false, describe_follow, found);
    bool pending = !open && follow_find(db, names[0], names[1], true, describe_follow, found);
    json_object_set_new(found, "pending", json_boolean(pending));
    return end(db, open || pending ? json_incref(found) : json_null(), err);
}

static json_t *counts(void *context, const json_t *args, struct error *err)
{
    const char *name = NULL;
    struct db *db = begin(context, args, &name, 1, err);

    if (db == NULL)
        return NULL;
    struct feed_row row = feed_row_find(db, name);
    return end(db, json_pack("{s:I, s:I}", "followers", row.followers, "following", row.following), err);
}

static void append_name(void *context, const char *name)
{
    json_array_append_new(context, json_string(name));
}

static json_t *followed(void *context, const json_t *args, struct error *err)
{
    struct db *db = begin(context, args, NULL, 0, err);
    const json_t *names = json_array_get(args, 0);
    g_autoptr(GString) text = g_string_new(NULL);

    if (db == NULL)
        return NULL;
    /* An empty Lua table arrives as an object. */
    if (!json_is_array(names) && !(json_is_object(names) && json_object_size(names) == 0)) {
        fail(err, ERROR_INPUT, "argument 1 must be a list of feeds");
        return NULL;
    }
    json_t *found = json_array();
    json_write(text, names);
    feeds_with_followers(db, text->str, append_name, found);
    return end(db, found, err);
}

static void describe_activity(void *context, G_GNUC_UNUSED size_t index, const struct record *record)
{
    const struct slice parts[] = { record->computed, record->private_values, record->body };
    json_t *activity = *(json_t **)context = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].length > 0)
            json_object_update_new(activity, json_read_own(parts[i]));
    json_object_set_new(activity, "author", json_string(record->author));
}

static json_t *activity(void *context, const json_t *args, struct error *err)
{
    const char *id = NULL;
    struct db *db = begin(context, args, &id, 1, err);
    json_t *found = json_null();
    struct key key;

    if (db == NULL)
        return NULL;
    if (key_parse(id, &key) == KEY_VALID)
        records_read(db, &key, 1, describe_activity, &found);
    return end(db, found, err);
}

static void describe_user(void *context, G_GNUC_UNUSED size_t index, const struct document *document)
{
    *(json_t **)context = json_pack("{s:o, s:f}", "data", json_read_own(document->data), "created_at",
                                    (double)document->created_at / SECOND);
}

static json_t *user(void *context, const json_t *args, struct error *err)
{
    const char *id = NULL;
    struct db *db = begin(context, args, &id, 1, err);
    json_t *found = json_null();

    if (db == NULL)
        return NULL;
    g_autofree char *reference = g_strconcat("SU:", id, NULL);
    documents_read(db, (const char *[]){ reference }, 1, describe_user, &found);
    return end(db, found, err);
}

static json_t *blocked(void *context, const json_t *args, struct error *err)
{
    const char *users[2];
    struct db *db = begin(context, args, users, 2, err);

    return db != NULL ? end(db, json_boolean(relations_blocked(db, users[0], users[1])), err) : NULL;
}

static json_t *group(void *context, const json_t *args, struct error *err)
{
    const struct api *api = context;
    const char *name = NULL;

    if (begin(context, args, &name, 1, err) == NULL)
        return NULL;
    const struct group *found = config_group(settings_of(api), name);
    if (found == NULL)
        return json_null();
    return json_pack("{s:s, s:s, s:s}", "kind", group_kind_names[found->kind], "read",
                     audience_names[found->read], "write", audience_names[found->write]);
}

static json_t *is_feed(void *context, const json_t *args, struct error *err)
{
    const struct api *api = context;
    const char *name = NULL;

    if (begin(context, args, &name, 1, err) == NULL)
        return NULL;
    return json_boolean(feed_name_valid(name) && config_group(settings_of(api), name) != NULL);
}

const struct host_function host_functions[] = {
    { "now", now },           { "follows", follows },   { "follow", follow },   { "counts", counts },
    { "followed", followed }, { "activity", activity }, { "blocked", blocked }, { "group", group },
    { "is_feed", is_feed },   { "user", user },         { NULL, NULL },
};
