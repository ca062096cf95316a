#include "script/module.h"

#include "base/clock.h"
#include "base/json.h"
#include "script/bridge.h"
#include "script/decay.h"
#include "script/prose.h"
#include "script/rule.h"
#include "script/signing.h"

#include <math.h>

#define MODULE "freshet.module"

/* Nothing can interrupt the parser. */
#define DECODE_MAX_MIB 1

/* The years that time_format has room for. */
#define SECONDS_MIN (-62135596800.0)
#define SECONDS_MAX 253402300799.0

static int call_host(lua_State *lua)
{
    const struct host *host = lua_touserdata(lua, lua_upvalueindex(1));
    const struct host_function *function = lua_touserdata(lua, lua_upvalueindex(2));
    struct error err;

    if (sandbox_of(lua)->loading)
        return luaL_error(lua, "freshet.%s cannot be called while loading; call it from a hook",
                          function->name);

    json_t *args = sandbox_hold_json(lua, json_array());
    for (int i = 1; i <= lua_gettop(lua); i++)
        json_array_append_new(args, bridge_read(lua, i, "argument", JSON_DEPTH_MAX));
    json_t *result = sandbox_hold_json(lua, function->call(host->context, args, &err));
    if (result == NULL)
        return luaL_error(lua, "freshet.%s: %s", function->name, err.detail);
    bridge_push(lua, result);
    sandbox_release(lua);
    sandbox_release(lua);
    return 1;
}

static int encode_json(lua_State *lua)
{
    luaL_checkany(lua, 1);

    json_t *value = bridge_read(lua, 1, "value", BRIDGE_DEPTH_MAX);
    GString *text = g_string_new(NULL);
    json_write(text, value);
    json_decref(value);
    lua_pushstring(lua, sandbox_hold(lua, g_string_free(text, FALSE), g_free));
    sandbox_release(lua);
    return 1;
}

static int decode_json(lua_State *lua)
{
    struct slice text = { 0 };
    struct error err;

    text.bytes = luaL_checklstring(lua, 1, &text.length);
    luaL_argcheck(lua, text.length <= DECODE_MAX_MIB << 20, 1,
                  "more than " G_STRINGIFY(DECODE_MAX_MIB) " MiB");

    json_t *value = json_read(text, "the text", &err);
    if (value == NULL) {
        lua_pushnil(lua);
        lua_pushstring(lua, err.detail);
        return 2;
    }
    bridge_push(lua, sandbox_hold_json(lua, value));
    sandbox_release(lua);
    return 1;
}

static int make_array(lua_State *lua)
{
    if (lua_isnoneornil(lua, 1)) {
        bridge_push_array(lua, 0);
        return 1;
    }
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 1);
    bridge_mark_array(lua, 1);
    return 1;
}

static int parse_time(lua_State *lua)
{
    int64_t time = 0;

    if (time_parse(luaL_checkstring(lua, 1), &time))
        lua_pushnumber(lua, (double)time / SECOND);
    else
        lua_pushnil(lua);
    return 1;
}

static int format_time(lua_State *lua)
{
    double seconds = luaL_checknumber(lua, 1);
    char text[TIME_TEXT_SIZE];

    luaL_argcheck(lua, seconds >= SECONDS_MIN && seconds <= SECONDS_MAX, 1, "not in the years 1 to 9999");
    time_format((int64_t)floor(seconds) * SECOND + llround((seconds - floor(seconds)) * SECOND), text);
    lua_pushfstring(lua, "%sZ", text);
    return 1;
}

static int refuse_unknown(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    GPtrArray *known = g_ptr_array_new();
    struct error err;

    for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1))
        g_ptr_array_add(known, (void *)lua_tostring(lua, -2));
    g_ptr_array_add(known, NULL);
    fail_unknown(&err, path_to("freshet", name).text, "does not exist", name, (const char **)known->pdata);
    g_ptr_array_unref(known);
    return luaL_error(lua, "%s", err.detail);
}

static int refuse_change(lua_State *lua)
{
    return luaL_error(lua, "the freshet module is read-only");
}

static void push_contents(lua_State *lua, struct host *host)
{
    static const luaL_Reg helpers[] = {
        { "json_encode", encode_json },   { "json_decode", decode_json }, { "array", make_array },
        { "parse_time", parse_time },     { "format_time", format_time }, { "decay_exp", decay_exp },
        { "decay_linear", decay_linear }, { "decay_gauss", decay_gauss }, { 0 },
    };

    luaL_newlib(lua, helpers);
    prose_open(lua);
    signing_open(lua);
    lua_pushlightuserdata(lua, NULL);
    lua_setfield(lua, -2, "null");
    for (const struct host_function *each = host->functions; each != NULL && each->name != NULL; each++) {
        lua_pushlightuserdata(lua, host);
        lua_pushlightuserdata(lua, (void *)each);
        lua_pushcclosure(lua, call_host, 2);
        lua_setfield(lua, -2, each->name);
    }
    lua_newtable(lua);
    lua_pushcfunction(lua, refuse_unknown);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

/* A userdata, because rawset could change a table. */
void module_open(lua_State *lua, struct host *host)
{
    lua_newuserdatauv(lua, 0, 0);
    lua_newtable(lua);
    push_contents(lua, host);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_change);
    lua_setfield(lua, -2, "__newindex");
    lua_setmetatable(lua, -2);
    lua_setfield(lua, LUA_REGISTRYINDEX, MODULE);
}

void module_push(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, MODULE);
}
