#include "api/privacy.h"

#include "api/access.h"
#include "api/arguments.h"
#include "base/json.h"
#include "base/log.h"
#include "base/name.h"
#include "store/erasure.h"
#include "store/reactions.h"

#define DELETE_MAX 100

struct erasing {
    struct api *api;
    struct request *request; /* NULL when resuming */
    bool scrubs;
    const bool *finished; /* NULL once only the scrub is left */
};

static void on_slice(struct change *change, void *context);

static void submit_slice(struct erasing *erasing, struct change *change)
{
    erasing->finished = change_continue_erasures(change);
    store_write(erasing->api->engine->store, change, on_slice, erasing);
}

static void end_erasing(struct erasing *erasing, const struct error *outcome)
{
    if (erasing->request != NULL)
        request_end(erasing->request, outcome);
    else if (outcome->kind != ERROR_NONE)
        log_line(LOG_WARNING, "an erasure is unfinished: %s", outcome->detail);
    g_free(erasing);
}

static void on_slice(struct change *change, void *context)
{
    struct erasing *erasing = context;
    struct engine *engine = erasing->api->engine;
    struct error err;

    if (change->refusal.kind != ERROR_NONE || erasing->finished == NULL ||
        (*erasing->finished && !erasing->scrubs)) {
        end_erasing(erasing, &change->refusal);
    } else if (*erasing->finished) {
        struct change *scrub = engine_change(engine);

        scrub->scrubs = true;
        erasing->finished = NULL;
        store_write(engine->store, scrub, on_slice, erasing);
    } else if (erasing->api->stopping) {
        fail(&err, ERROR_UNAVAILABLE, "the server is stopping; the erasure goes on when it starts again");
        end_erasing(erasing, &err);
    } else {
        submit_slice(erasing, engine_change(engine));
    }
}

static void start_erasing(struct api *api, struct request *request, struct change *change, bool scrubs)
{
    submit_slice(g_memdup2(&(struct erasing){ api, request, scrubs, NULL }, sizeof(struct erasing)), change);
}

void privacy_resume(struct api *api)
{
    if (erasures_pending(store_loop_db(api->engine->store)))
        start_erasing(api, NULL, engine_change(api->engine), true);
}

void privacy_finish(struct request *request)
{
    start_erasing(request->api, request, engine_change(request->engine), false);
}

static void erase(struct request *request, bool (*build)(struct request *request, struct change *change),
                  bool scrubs)
{
    struct change *change = engine_change(request->engine);

    if (build(request, change)) {
        start_erasing(request->api, request, change, scrubs);
    } else {
        change_free(change);
        request_fail(request);
    }
}

static bool name_activity(struct request *request, struct change *change)
{
    struct key key;

    if (!check_id(request, "id", request->args[0].text, &key) ||
        !access_allows_else(request, ACT_EDIT, NULL, true))
        return false;
    change_erase_activity(change, key, access_user(request));
    return true;
}

static void run_delete_activity(struct request *request)
{
    erase(request, name_activity, false);
}

/* `remove_from_feeds` is not needed: the store knows every feed that holds an activity. */
static bool name_activities(struct request *request, struct change *change)
{
    const json_t *activities = json_given(request->args[0].json, "activities");
    const char *id = NULL;
    struct key key;

    if (!check_array(request, "activities", activities, DELETE_MAX))
        return false;
    for (size_t i = 0; i < json_array_size(activities); i++) {
        if (!read_text(request, json_array_get(activities, i), "id", true, &id) ||
            !check_id(request, "id", id, &key))
            return request_blame_item(request, "activities", i);
        change_erase_activity(change, key, NULL);
    }
    return true;
}

static void run_delete_activities(struct request *request)
{
    erase(request, name_activities, true);
}

static bool name_reactions(struct request *request, struct change *change)
{
    const json_t *ids = json_given(request->args[0].json, "ids");
    bool soft = json_is_true(json_given(request->args[0].json, "soft_delete"));

    if (!check_array(request, "ids", ids, DELETE_MAX))
        return false;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        if (!json_is_string(json_array_get(ids, i)))
            return fail_field(&request->err, "ids", "must hold only strings");
        change_erase_reaction(change, json_string_value(json_array_get(ids, i)), soft);
    }
    return true;
}

static void run_delete_reactions(struct request *request)
{
    erase(request, name_reactions, true);
}

/* tag:ann is not ann's, and item:42 is not user 42's. */
static bool belongs_to_users(const struct config *config, const struct group *group)
{
    for (size_t i = 0; i < config->group_count; i++)
        if (g_strcmp0(config->groups[i].own, group->name) == 0)
            return true;
    return group->read == AUDIENCE_OWNER || group->write == AUDIENCE_OWNER ||
           group->kind == GROUP_NOTIFICATION || group->own != NULL || strcmp(group->name, "user") == 0 ||
           g_str_has_prefix(group->name, "timeline");
}

static bool name_user(struct request *request, struct change *change)
{
    const struct config *config = request->config;
    const char *user = config_author(config, request->args[0].text);
    const char *const *named = request->args[1].list;
    struct names feeds = { arena_new(&request->arena, const char *, config->group_count), 0 };

    for (size_t i = 0; i < list_length(named); i++)
        if (strchr(named[i], ':') != NULL || config_group(config, named[i]) == NULL)
            return fail_field(&request->err, "groups", "names \"%.80s\", which is not a configured group",
                              named[i]);
    for (const struct group *group = config->groups; group < config->groups + config->group_count; group++)
        if (named != NULL ? g_strv_contains(named, group->name) : belongs_to_users(config, group))
            feeds.items[feeds.count++] =
                request_defer(request, g_free, g_strconcat(group->name, ":", user, NULL));
    change_erase_user(change, user, feeds);
    json_write_texts(request_member(request, "feeds"), feeds.items, feeds.count);
    return true;
}

static void run_erase_user(struct request *request)
{
    erase(request, name_user, true);
}

static void keep_key(void *keys, struct key key)
{
    g_array_append_val(keys, key);
}

static void keep_id(void *ids, const char *id)
{
    g_ptr_array_add(ids, g_strdup(id));
}

static void export_ids(struct request *request, struct db *db)
{
    const char *user = config_author(request->config, request->args[0].text);
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(struct key));
    g_autoptr(GPtrArray) reactions = g_ptr_array_new_with_free_func(g_free);
    GString *out = request_member(request, "export");
    char id[KEY_TEXT_SIZE];

    activities_by_author(db, user, keep_key, keys);
    g_array_sort(keys, key_compare);
    reactions_list_ids(db, user, keep_id, reactions);
    append_text(out, "{\"user_id\":");
    json_write_string(out, slice_of(request->args[0].text));
    g_string_append_printf(out, ",\"activity_count\":%u,\"activity_ids\":[", keys->len);
    for (guint i = keys->len; i-- > 0;) {
        key_format(g_array_index(keys, struct key, i), id);
        reply_next_item(out);
        json_write_string(out, slice_of(id));
    }
    g_string_append_printf(out, "],\"reaction_count\":%u,\"reaction_ids\":", reactions->len);
    json_write_texts(out, (const char *const *)reactions->pdata, reactions->len);
    append_text(out, "}");
}

#define ARG_USER                                                       \
    {                                                                  \
        "user", ARG_TEXT, IN_PATH, .doc = "The user's id.", .max = 255 \
    }

const struct command privacy_commands[] = {
    { .name = "activity.delete",
      .summary = "Delete an activity everywhere, with its reactions.",
      .run = run_delete_activity,
      .method = METHOD_DELETE,
      .paths = { "activities/{activity}" },
      .resource = "activities",
      .user_act = ACT_EDIT,
      .args = { { "activity", ARG_TEXT, IN_PATH, .doc = "The activity's id." } } },
    { .name = "privacy.export_ids",
      .summary = "List the ids of a user's activities, newest first, and reactions, oldest first.",
      .read = export_ids,
      .method = METHOD_GET,
      .paths = { "data_privacy/export_ids/{user}" },
      .resource = "data_privacy",
      .args = { ARG_USER } },
    { .name = "privacy.delete_activities",
      .summary = "Erase activities and their reactions from every feed and from the files.",
      .run = run_delete_activities,
      .method = METHOD_POST,
      .paths = { "data_privacy/delete_activities" },
      .resource = "data_privacy",
      .args = { ARG_THE_BODY("{activities: [{id}, ...]}.") } },
    { .name = "privacy.delete_reactions",
      .summary = "Erase reactions from the files, or soft-delete them. Unknown ones are ignored.",
      .run = run_delete_reactions,
      .method = METHOD_POST,
      .paths = { "data_privacy/delete_reactions" },
      .resource = "data_privacy",
      .args = { ARG_THE_BODY("{ids: [...], soft_delete}.") } },
    { .name = "privacy.erase_user",
      .summary = "Erase a user whole, from the files too. The reply lists the feeds that counted as theirs.",
      .run = run_erase_user,
      .method = METHOD_DELETE,
      .paths = { "data_privacy/user/{user}" },
      .resource = "data_privacy",
      .args = { ARG_USER,
                { "groups", ARG_LIST,
                  .doc = "The groups whose feed of this id is the user's, if not the usual ones.",
                  .max = 1000 } } },
    { 0 },
};
