/* The hooks that only answer a question. */
#include "script/script.h"

#include "script/view.h"

struct sighting {
    const struct record *activity;
    const char *reader;
    const char *feed;
    const struct follow_facts *follow;
};

/* A no always ends the asking. A yes does too, unless every script has a veto. */
static enum verdict ask(struct policy *policy, enum hook hook, bool vetoes,
                        void (*push)(lua_State *lua, const void *facts), const void *facts, struct error *err)
{
    enum verdict verdict = VERDICT_NONE;

    for (guint i = 0; i < policy->hooks[hook]->len && (vetoes || verdict == VERDICT_NONE); i++) {
        struct callback *callback = policy->hooks[hook]->pdata[i];
        json_auto_t *answer = callback_call(policy, callback, push, facts, err);

        if (answer == NULL)
            return err->kind == ERROR_UNAVAILABLE ? VERDICT_OVER_BUDGET : VERDICT_NO;
        if (json_is_false(answer))
            return VERDICT_NO;
        if (json_is_true(answer)) {
            verdict = VERDICT_YES;
        } else if (!json_is_null(answer)) {
            fail(err, ERROR_INTERNAL, "it must be true, false or nil");
            callback_blame(callback, err);
            return VERDICT_NO;
        }
    }
    return verdict;
}

static void push_authorize(lua_State *lua, const void *access)
{
    view_push_request(lua, access);
}

enum verdict policy_authorize(struct policy *policy, const struct access_facts *access, struct error *err)
{
    return ask(policy, HOOK_AUTHORIZE, false, push_authorize, access, err);
}

static void push_visible(lua_State *lua, const void *facts)
{
    const struct sighting *sighting = facts;

    view_push_activity(lua, sighting->activity, NULL);
    view_push_reader(lua, sighting->reader);
}

enum verdict policy_visible(struct policy *policy, const struct record *activity, const char *reader,
                            struct error *err)
{
    struct sighting sighting = { .activity = activity, .reader = reader };

    return ask(policy, HOOK_VISIBLE, true, push_visible, &sighting, err);
}

static void push_include(lua_State *lua, const void *facts)
{
    const struct sighting *sighting = facts;

    view_push_activity(lua, sighting->activity, NULL);
    view_push_feed(lua, sighting->feed);
    view_push_follow(lua, sighting->follow);
}

enum verdict policy_include(struct policy *policy, const struct record *activity, const char *feed,
                            const struct follow_facts *follow, struct error *err)
{
    struct sighting sighting = { .activity = activity, .feed = feed, .follow = follow };

    return ask(policy, HOOK_INCLUDE, true, push_include, &sighting, err);
}

static void push_group(lua_State *lua, const void *facts)
{
    const struct sighting *sighting = facts;

    view_push_activity(lua, sighting->activity, NULL);
    view_push_feed(lua, sighting->feed);
}

enum verdict policy_group(struct policy *policy, const struct record *activity, const char *feed,
                          GString *key, struct error *err)
{
    struct sighting sighting = { .activity = activity, .feed = feed };

    for (guint i = 0; i < policy->hooks[HOOK_GROUP]->len; i++) {
        struct callback *callback = policy->hooks[HOOK_GROUP]->pdata[i];
        json_auto_t *answer = callback_call(policy, callback, push_group, &sighting, err);

        if (answer == NULL)
            return err->kind == ERROR_UNAVAILABLE ? VERDICT_OVER_BUDGET : VERDICT_NO;
        if (json_is_string(answer)) {
            g_string_assign(key, json_string_value(answer));
            return VERDICT_YES;
        }
        if (!json_is_null(answer)) {
            fail(err, ERROR_INTERNAL, "it must be a string or nil");
            callback_blame(callback, err);
            return VERDICT_NO;
        }
    }
    return VERDICT_NONE;
}

static void push_fanout(lua_State *lua, const void *feed)
{
    view_push_counted_feed(lua, feed);
}

bool policy_pushes(struct policy *policy, const struct feed_facts *feed)
{
    struct error err;

    for (guint i = 0; i < policy->hooks[HOOK_FANOUT]->len; i++) {
        struct callback *callback = policy->hooks[HOOK_FANOUT]->pdata[i];
        json_auto_t *answer = callback_call(policy, callback, push_fanout, feed, &err);

        if (json_is_null(answer))
            continue;
        if (g_strcmp0(json_string_value(answer), "push") == 0)
            return true;
        if (answer != NULL && g_strcmp0(json_string_value(answer), "pull") != 0) {
            fail(&err, ERROR_INTERNAL, "it must be \"push\", \"pull\" or nil");
            callback_blame(callback, &err);
        }
        return false;
    }
    return true;
}
