/* The `notify` and `cancel` effects. */
#include "base/json.h"
#include "base/name.h"
#include "script/script.h"

#define NOTICES_MAX 1000

static const char *keep_text(struct arena *arena, const json_t *item, const char *key)
{
    return arena_text(arena, json_string_value(json_object_get(item, key)));
}

static bool read_notice(const struct policy *policy, struct arena *arena, json_t *item, const char *path,
                        struct notice_terms *notice, struct error *err)
{
    static const struct rule keys[] = {
        { .name = "user_id", .type = VALUE_STRING },
        { .name = "followers", .type = VALUE_STRING },
        { .name = "from_user_id", .type = VALUE_STRING },
        { .name = "reason", .type = VALUE_STRING, .required = true },
        { .name = "key", .type = VALUE_STRING },
        { .name = "delivery_method", .type = VALUE_STRING },
        { .name = "attributes", .type = VALUE_OBJECT },
        { .name = "delay" },
        { 0 },
    };
    g_autoptr(GString) text = g_string_new(NULL);

    if (!rules_check(keys, item, path, err))
        return false;
    const json_t *attributes = json_given(item, "attributes");
    if (attributes != NULL)
        json_write(text, attributes);
    *notice = (struct notice_terms){ .user = keep_text(arena, item, "user_id"),
                                     .followers = keep_text(arena, item, "followers"),
                                     .sender = keep_text(arena, item, "from_user_id"),
                                     .key = keep_text(arena, item, "key"),
                                     .method = keep_text(arena, item, "delivery_method"),
                                     .reason = keep_text(arena, item, "reason"),
                                     .attributes = arena_slice(
                                         arena, slice_of(attributes != NULL ? text->str : "{}")) };
    if (notice->followers != NULL &&
        (!feed_name_valid(notice->followers) || config_group(policy->config, notice->followers) == NULL))
        return fail_field(err, path_to(path, "followers").text, "must be a feed of a configured group");
    if (!read_duration(item, "delay", path, &notice->delay, err))
        return false;
    return policy_accepts_notice(policy, notice, attributes, "attributes", err) ||
           fail(err, ERROR_INPUT, "%s: %s", path, err->detail);
}

bool notices_add(const struct policy *policy, struct arena *arena, json_t *given, struct notices *notices,
                 struct error *err)
{
    json_auto_t *list = effect_as_list(given);

    if (notices->count + json_array_size(list) > NOTICES_MAX)
        return fail_field(err, "notify",
                          "may have at most %d items, over all scripts; use `followers` for more",
                          NOTICES_MAX);
    if (list != NULL)
        notices->items = effect_extend(arena, notices->items, notices->count, json_array_size(list),
                                       sizeof *notices->items);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read_notice(policy, arena, json_array_get(list, i), path_to_item("notify", i).text,
                         &notices->items[notices->count++], err))
            return false;
    return true;
}

bool recalls_add(struct arena *arena, json_t *given, struct effects *effects, struct error *err)
{
    static const struct rule keys[] = {
        { .name = "key", .type = VALUE_STRING },
        { .name = "user_id", .type = VALUE_STRING },
        { .name = "reason", .type = VALUE_STRING },
        { .name = "from_user_id", .type = VALUE_STRING },
        { 0 },
    };
    json_auto_t *list = effect_as_list(given);

    if (effects->recall_count + json_array_size(list) > NOTICES_MAX)
        return fail_field(err, "cancel", "may have at most %d items, over all scripts", NOTICES_MAX);
    if (list != NULL)
        effects->recalls = effect_extend(arena, effects->recalls, effects->recall_count,
                                         json_array_size(list), sizeof *effects->recalls);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        struct path path = path_to_item("cancel", i);

        if (!rules_check(keys, item, path.text, err))
            return false;
        struct recall recall = { keep_text(arena, item, "key"), keep_text(arena, item, "user_id"),
                                 keep_text(arena, item, "reason"), keep_text(arena, item, "from_user_id") };
        if (recall.key == NULL && (recall.user == NULL || (recall.reason == NULL && recall.sender == NULL)))
            return fail_field(err, path.text, "needs a key, or a user_id with a reason or a from_user_id");
        effects->recalls[effects->recall_count++] = recall;
    }
    return true;
}
