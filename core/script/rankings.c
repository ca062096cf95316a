/* Rankings: functions that score activities. All the calls for one request are one job, under one budget. */
#include "script/script.h"

#include "base/json.h"
#include "script/bridge.h"
#include "script/view.h"

#include <math.h>

#define CONTEXT 1 /* its place on the stack */

struct declared_ranking {
    struct ranking ranking; /* first, so that one pointer is both */
    struct callback *score;
};

struct scoring {
    const struct declared_ranking *declared;
    const struct ranking_facts *facts;
    struct ranked_item *items;
    size_t count;
};

static bool read_ranking(struct script *script, const char *name, json_t *declaration,
                         struct declared_ranking *declared, struct error *err)
{
    static const struct rule keys[] = {
        { .name = "score", .type = VALUE_FUNCTION, .required = true },
        { .name = "reactions", .type = VALUE_BOOLEAN },
        { 0 },
    };
    bool is_bare = bridge_is_function(declaration);

    if (!is_bare && !rules_check(keys, declaration, path_to("rankings", name).text, err))
        return false;
    declared->score =
        script_add_callback(script, (const char *[]){ "rankings", name, is_bare ? NULL : "score", NULL });
    declared->ranking.needs_reactions = !is_bare && json_is_true(json_object_get(declaration, "reactions"));
    return true;
}

bool rankings_declare(struct policy *policy, struct script *script, struct error *err)
{
    const char *name = NULL;
    json_t *declaration = NULL;

    json_object_foreach(json_object_get(script->declared, "rankings"), name, declaration) {
        const struct declared_ranking *taken = g_hash_table_lookup(policy->rankings, name);
        struct declared_ranking *declared = arena_new(&policy->arena, struct declared_ranking, 1);

        if (taken != NULL)
            return fail_field(err, path_to("rankings", name).text, "is already declared by %s",
                              taken->score->script->source->label);
        if (!read_ranking(script, name, declaration, declared, err))
            return false;
        g_hash_table_insert(policy->rankings, (void *)name, declared);
    }
    return true;
}

const struct ranking *policy_find_ranking(const struct policy *policy, const char *name, struct error *err)
{
    const struct ranking *ranking = g_hash_table_lookup(policy->rankings, name);

    if (ranking == NULL)
        fail(err, ERROR_NO_RANKING, "no script declares a ranking called \"%.100s\"", name);
    return ranking;
}

/* Pops the value. Raw, because a script may have given the table a metatable. */
static void set_context(lua_State *lua, const char *name)
{
    lua_pushstring(lua, name);
    lua_insert(lua, -2);
    lua_rawset(lua, CONTEXT);
}

static void push_context(lua_State *lua, const struct ranking_facts *facts)
{
    lua_newtable(lua);
    if (facts->vars != NULL)
        bridge_push(lua, facts->vars);
    else
        lua_newtable(lua);
    set_context(lua, "vars");
    lua_pushnumber(lua, (double)facts->now / SECOND);
    set_context(lua, "now");
    view_push_reader(lua, facts->reader);
    set_context(lua, "reader");
    view_push_feed(lua, facts->feed);
    set_context(lua, "feed");
}

static void score_one(lua_State *lua, const struct scoring *scoring, struct ranked_item *item)
{
    const struct callback *score = scoring->declared->score;

    lua_pushnumber(lua, (double)(scoring->facts->now - item->activity->key.time) / SECOND);
    set_context(lua, "age");
    if (scoring->declared->ranking.needs_reactions) {
        view_push_members(lua, item->reactions);
        set_context(lua, "reactions");
    }
    lua_rawgeti(lua, LUA_REGISTRYINDEX, score->slot);
    view_push_activity(lua, item->activity, NULL);
    lua_pushvalue(lua, CONTEXT);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, score->script->options_slot);
    lua_call(lua, 3, 2);
    item->score = lua_tonumber(lua, -2);
    if (lua_type(lua, -2) != LUA_TNUMBER || !isfinite(item->score))
        luaL_error(lua, "the score must be a finite number");
    if (!lua_isnil(lua, -1) && !lua_istable(lua, -1))
        luaL_error(lua, "the score's variables must be a table");
    if (scoring->facts->keeps_vars)
        item->vars = lua_isnil(lua, -1) ? json_object() : bridge_read(lua, -1, "vars", JSON_DEPTH_MAX);
    lua_settop(lua, CONTEXT);
}

static void score_all(lua_State *lua, void *context)
{
    const struct scoring *scoring = context;

    push_context(lua, scoring->facts);
    for (size_t i = 0; i < scoring->count; i++)
        score_one(lua, scoring, &scoring->items[i]);
}

bool policy_rank(struct policy *policy, const struct ranking_facts *facts, struct ranked_item *items,
                 size_t count, struct error *err)
{
    const struct declared_ranking *declared =
        (const struct declared_ranking *)policy_find_ranking(policy, facts->name, err);

    if (declared == NULL)
        return false;
    if (callback_run(policy, declared->score, score_all, &(struct scoring){ declared, facts, items, count },
                     err))
        return true;
    if (err->kind == ERROR_INTERNAL)
        err->kind = ERROR_RANKING;
    return false;
}
