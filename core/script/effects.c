/* The hooks on writes, whose answers are checked and added up. */
#include "script/script.h"

#include "base/json.h"
#include "base/name.h"
#include "script/bridge.h"
#include "script/settings.h"
#include "script/view.h"

/* For one write, over all scripts. */
#define TO_MAX 1000
#define FOLLOWS_MAX 1000
#define LIMITS_MAX 100

struct write_hook {
    enum hook hook;
    const struct rule *keys; /* of its answer */
    void (*push)(lua_State *lua, const void *write);
    bool (*add)(void *write, json_t *answer, struct error *err);
};

static bool run_write_hook(struct policy *policy, const struct write_hook *hook, void *write,
                           struct error *err)
{
    for (guint i = 0; i < policy->hooks[hook->hook]->len; i++) {
        struct callback *callback = policy->hooks[hook->hook]->pdata[i];
        json_auto_t *answer = callback_call(policy, callback, hook->push, write, err);

        if (answer == NULL)
            return false;
        if (json_is_null(answer))
            continue;
        if (!rules_check(hook->keys, answer, "", err))
            return callback_blame(callback, err);

        const char *reason = json_string_value(json_object_get(answer, "reject"));
        if (reason != NULL)
            return fail(err, ERROR_INPUT, "%s", reason);
        if (!hook->add(write, answer, err))
            return callback_blame(callback, err);
    }
    return true;
}

/* Keeps the lower of `*lowest` and the member, where either may be undecided. */
static void lower_to(int64_t *lowest, const json_t *table, const char *key)
{
    const json_t *value = json_given(table, key);

    if (value != NULL && (*lowest == UNDECIDED || json_integer_value(value) < *lowest))
        *lowest = json_integer_value(value);
}

struct follow_write {
    struct policy *policy;
    const struct follow_facts *follow;
    struct follow_decision *decision;
};

static void push_follow(lua_State *lua, const void *write)
{
    view_push_follow(lua, ((const struct follow_write *)write)->follow);
}

static bool add_decision(void *write, json_t *answer, struct error *err)
{
    struct policy *policy = ((struct follow_write *)write)->policy;
    struct follow_decision *decision = ((struct follow_write *)write)->decision;

    lower_to(&decision->cap, answer, "cap");
    lower_to(&decision->history, answer, "history");
    decision->pending |= json_is_true(json_object_get(answer, "pending"));
    return notices_add(policy, &policy->follow_notices, json_given(answer, "notify"), &decision->notices,
                       err);
}

bool policy_on_follow(struct policy *policy, const struct follow_facts *follow,
                      struct follow_decision *decision, struct error *err)
{
    static const struct rule keys[] = {
        { .name = "reject", .type = VALUE_STRING },
        { .name = "cap", .type = VALUE_INTEGER, AT_LEAST(0) },
        { .name = "history", .type = VALUE_INTEGER, AT_LEAST(0) },
        { .name = "pending", .type = VALUE_BOOLEAN },
        { .name = "notify" },
        { 0 },
    };
    static const struct write_hook hook = { HOOK_ON_FOLLOW, keys, push_follow, add_decision };

    arena_clear(&policy->follow_notices);
    *decision = (struct follow_decision){ .cap = UNDECIDED, .history = UNDECIDED };
    return run_write_hook(policy, &hook, &(struct follow_write){ policy, follow, decision }, err);
}

struct activity_write {
    const struct policy *policy;
    const struct record *activity;
    const struct record *previous;
    const char *feed;
    const json_t *reaction;
    struct arena *arena;
    struct effects *effects;
};

static void push_activity(lua_State *lua, const void *facts)
{
    const struct activity_write *write = facts;

    view_push_activity(lua, write->activity, write->previous);
    view_push_home(lua, write->feed, write->previous == NULL || write->activity->version == 0);
}

/* The name, copied to the arena. */
static const char *read_feed(struct activity_write *write, const json_t *value, const char *path,
                             struct error *err)
{
    const char *name = json_string_value(value);

    if (name == NULL) {
        fail_field(err, path, "must be a feed's name, as a string");
    } else if (!feed_name_valid(name)) {
        fail_field(err, path, "is \"%.100s\", which is not group:id; freshet.feed_id makes ids from text",
                   name);
    } else if (config_group(write->policy->config, name) == NULL) {
        g_autofree char *group = g_strndup(name, strcspn(name, ":"));
        g_autofree char *complaint = g_strdup_printf("is in the group \"%s\", which `feeds` lacks", group);

        fail_unknown(err, path, complaint, group, config_group_names(write->policy->config));
    } else {
        return arena_text(write->arena, name);
    }
    return NULL;
}

void *effect_extend(struct arena *arena, const void *items, size_t count, size_t extra, size_t size)
{
    void *room = arena_alloc(arena, (count + extra) * size);

    return count > 0 ? memcpy(room, items, count * size) : room;
}

static bool add_set(struct effects *effects, json_t *set, struct error *err)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(set, name, value) {
        if (record_field_is_builtin(slice_of(name)))
            return fail_field(err, path_to("set", name).text,
                              "is a built-in field, which scripts cannot set");
        if (effects->set == NULL)
            effects->set = json_object();
        if (json_object_get(effects->set, name) == NULL)
            json_object_set(effects->set, name, value);
    }
    return true;
}

static bool add_to(struct activity_write *write, const json_t *list, struct error *err)
{
    struct effects *effects = write->effects;
    size_t index = 0;
    json_t *item = NULL;

    if (json_array_size(list) == 0)
        return true;

    json_auto_t *seen = json_object();
    effects->to = effect_extend(write->arena, effects->to, effects->to_count,
                                MIN(json_array_size(list), TO_MAX), sizeof *effects->to);
    for (size_t i = 0; i < effects->to_count; i++)
        json_object_set(seen, effects->to[i], json_true());
    json_array_foreach(list, index, item) {
        if (json_is_string(item) && json_object_get(seen, json_string_value(item)) != NULL)
            continue;

        const char *name = read_feed(write, item, path_to_item("to", index).text, err);
        if (name == NULL)
            return false;
        if (effects->to_count == TO_MAX)
            return fail_field(err, "to", "may name at most %d feeds, over all scripts", TO_MAX);
        json_object_set(seen, name, json_true());
        effects->to[effects->to_count++] = name;
    }
    return true;
}

json_t *effect_as_list(json_t *value)
{
    if (value == NULL || (json_is_object(value) && json_object_size(value) == 0))
        return NULL;
    return json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
}

static bool add_follows(struct activity_write *write, json_t *given, struct error *err)
{
    static const struct rule keys[] = {
        { .name = "source", .required = true },
        { .name = "target", .required = true },
        { .name = "history", .type = VALUE_INTEGER, AT_LEAST(0) },
        { 0 },
    };
    struct effects *effects = write->effects;
    json_auto_t *list = effect_as_list(given);
    size_t index = 0;
    json_t *item = NULL;

    if (effects->follow_count + json_array_size(list) > FOLLOWS_MAX)
        return fail_field(err, "follow", "may have at most %d items, over all scripts", FOLLOWS_MAX);
    effects->follows = effect_extend(write->arena, effects->follows, effects->follow_count,
                                     json_array_size(list), sizeof *effects->follows);
    json_array_foreach(list, index, item) {
        struct follow_effect *follow = &effects->follows[effects->follow_count++];
        struct path path = path_to_item("follow", index);

        if (!rules_check(keys, item, path.text, err))
            return false;
        follow->history = UNDECIDED;
        lower_to(&follow->history, item, "history");
        follow->source =
            read_feed(write, json_object_get(item, "source"), path_to(path.text, "source").text, err);
        follow->target =
            read_feed(write, json_object_get(item, "target"), path_to(path.text, "target").text, err);
        if (follow->source == NULL || follow->target == NULL)
            return false;
    }
    return true;
}

static bool add_limits(struct activity_write *write, json_t *given, struct error *err)
{
    static const struct rule keys[] = {
        { .name = "key", .type = VALUE_STRING, .required = true },
        { .name = "max", .type = VALUE_INTEGER, .required = true, AT_LEAST(0) },
        { .name = "per" },
        { .name = "message", .type = VALUE_STRING, .max_length = 500 },
        { 0 },
    };
    struct effects *effects = write->effects;
    json_auto_t *list = effect_as_list(given);
    size_t index = 0;
    json_t *item = NULL;

    if (effects->limit_count + json_array_size(list) > LIMITS_MAX)
        return fail_field(err, "limit", "may have at most %d items, over all scripts", LIMITS_MAX);
    effects->limits = effect_extend(write->arena, effects->limits, effects->limit_count,
                                    json_array_size(list), sizeof *effects->limits);
    json_array_foreach(list, index, item) {
        struct limit_effect *limit = &effects->limits[effects->limit_count++];
        struct path path = path_to_item("limit", index);

        if (!rules_check(keys, item, path.text, err) ||
            !read_duration(item, "per", path.text, &limit->per, err))
            return false;
        limit->key = arena_text(write->arena, json_string_value(json_object_get(item, "key")));
        limit->max = json_integer_value(json_object_get(item, "max"));
        limit->message = arena_text(write->arena, json_string_value(json_object_get(item, "message")));
    }
    return true;
}

static bool add_effects(void *context, json_t *answer, struct error *err)
{
    struct activity_write *write = context;

    return add_set(write->effects, json_given(answer, "set"), err) &&
           add_to(write, json_given(answer, "to"), err) &&
           add_follows(write, json_given(answer, "follow"), err) &&
           add_limits(write, json_given(answer, "limit"), err) &&
           notices_add(write->policy, write->arena, json_given(answer, "notify"), &write->effects->notices,
                       err) &&
           recalls_add(write->arena, json_given(answer, "cancel"), write->effects, err);
}

static bool gather_effects(struct policy *policy, enum hook which,
                           void (*push)(lua_State *lua, const void *write), struct activity_write *write,
                           struct error *err)
{
    static const struct rule keys[] = {
        { .name = "reject", .type = VALUE_STRING },
        { .name = "set", .type = VALUE_OBJECT },
        { .name = "to", .type = VALUE_ARRAY },
        { .name = "follow" },
        { .name = "limit" },
        { .name = "notify" },
        { .name = "cancel" },
        { 0 },
    };
    const struct write_hook hook = { which, keys, push, add_effects };
    struct effects *effects = write->effects;

    *effects = (struct effects){ 0 };
    if (run_write_hook(policy, &hook, write, err))
        return true;
    json_decref(effects->set);
    *effects = (struct effects){ 0 };
    return false;
}

bool policy_on_activity(struct policy *policy, const struct record *activity, const struct record *previous,
                        const char *feed, struct arena *arena, struct effects *effects, struct error *err)
{
    struct activity_write write = { policy, activity, previous, feed, NULL, arena, effects };

    return gather_effects(policy, HOOK_ON_ACTIVITY, push_activity, &write, err);
}

static void push_reaction(lua_State *lua, const void *facts)
{
    const struct activity_write *write = facts;

    bridge_push(lua, write->reaction);
    if (write->activity != NULL)
        view_push_activity(lua, write->activity, NULL);
    else
        lua_pushnil(lua);
}

bool policy_on_reaction(struct policy *policy, const json_t *reaction, const struct record *activity,
                        struct arena *arena, struct effects *effects, struct error *err)
{
    struct activity_write write = { policy, activity, NULL, NULL, reaction, arena, effects };

    return gather_effects(policy, HOOK_ON_REACTION, push_reaction, &write, err);
}
