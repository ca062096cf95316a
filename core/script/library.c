#include "script/library.h"

#include "base/clock.h"
#include "base/log.h"
#include "script/search.h"

#include <lualib.h>
#include <string.h>

#define LIST_MAX 1000000
#define PRINTS_PER_SECOND 100

/* Its address is the key under which the copy of a metatable keeps the original. */
static const char original_key;

static int print_to_log(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    int64_t second = g_get_monotonic_time() / SECOND;
    int count = lua_gettop(lua);
    luaL_Buffer line;

    if (second != sandbox->print_second) {
        sandbox->print_second = second;
        sandbox->print_count = 0;
    }
    if (sandbox->print_count >= PRINTS_PER_SECOND)
        return 0;
    luaL_buffinit(lua, &line);
    luaL_where(lua, 1);
    luaL_addvalue(&line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? " " : "");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    log_line(LOG_INFO, "%.2000s", lua_tostring(lua, -1));
    if (++sandbox->print_count == PRINTS_PER_SECOND)
        log_line(LOG_WARNING, "scripts may print %d lines a second; dropping the rest", PRINTS_PER_SECOND);
    return 0;
}

/* Installs a copy, or a script could add __mode after the check. Finalizers run with hooks off, weak tables
 * and to-be-closed slots have bugs in Lua 5.4.4, and __len could lie to the checks below. */
static int set_metatable(lua_State *lua)
{
    static const char *const refused[] = { "__gc", "__mode", "__close", "__len", "__metatable", NULL };

    luaL_checktype(lua, 1, LUA_TTABLE);
    luaL_argexpected(lua, lua_isnil(lua, 2) || lua_istable(lua, 2), 2, "nil or table");
    lua_settop(lua, 2);
    if (lua_istable(lua, 2)) {
        lua_newtable(lua);
        for (lua_pushnil(lua); lua_next(lua, 2); lua_pop(lua, 1)) {
            const char *name = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "";

            if (strncmp(name, "__", 2) != 0)
                continue;
            if (g_strv_contains(refused, name))
                return luaL_error(lua, "scripts cannot use %s in a metatable", name);
            lua_pushvalue(lua, -2);
            lua_pushvalue(lua, -2);
            lua_rawset(lua, 3);
        }
        lua_pushvalue(lua, 2);
        lua_rawsetp(lua, 3, &original_key);
    }
    lua_setmetatable(lua, 1);
    lua_settop(lua, 1);
    return 1;
}

/* Shows only what a script set, so the metatables that all scripts share stay out of reach. */
static int get_metatable(lua_State *lua)
{
    luaL_checkany(lua, 1);
    if (lua_getmetatable(lua, 1))
        lua_rawgetp(lua, -1, &original_key);
    else
        lua_pushnil(lua);
    return 1;
}

/* Each guard below has the function that it guards as its upvalue. */
static int call_guarded(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* Repeating nothing allocates nothing, so the memory cap would not stop it. */
static int guard_rep(lua_State *lua)
{
    size_t length = 0;
    size_t separator_length = 0;

    luaL_checklstring(lua, 1, &length);
    luaL_checkinteger(lua, 2);
    luaL_optlstring(lua, 3, "", &separator_length);
    if (length + separator_length > 0)
        return call_guarded(lua);
    lua_pushliteral(lua, "");
    return 1;
}

/* A table with a few far-apart keys can have any length. */
static int guard_length(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    luaL_argcheck(lua, lua_rawlen(lua, 1) <= LIST_MAX, 1, "more than " G_STRINGIFY(LIST_MAX) " items");
    return call_guarded(lua);
}

static int guard_move(lua_State *lua)
{
    double span = (double)luaL_checkinteger(lua, 3) - (double)luaL_checkinteger(lua, 2);

    luaL_argcheck(lua, span < LIST_MAX, 3, "more than " G_STRINGIFY(LIST_MAX) " items");
    return call_guarded(lua);
}

static int less_than(lua_State *lua)
{
    lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
    return 1;
}

/* Comparing through a call gives the deadline's hook its chance. */
static int guard_sort(lua_State *lua)
{
    if (lua_gettop(lua) > 0 && lua_isnoneornil(lua, 2)) {
        lua_settop(lua, 1);
        lua_pushcfunction(lua, less_than);
    }
    return guard_length(lua);
}

/* Lua 5.4.4 skips stray continuation bytes here. */
static int guard_codes(lua_State *lua)
{
    size_t length = 0;
    const char *text = luaL_checklstring(lua, 1, &length);

    luaL_argcheck(lua, g_utf8_validate_len(text, length, NULL), 1, "invalid UTF-8");
    return call_guarded(lua);
}

/* The state's own globals are the template, which no script sees. */
void library_open(lua_State *lua)
{
    static const luaL_Reg libraries[] = { { LUA_GNAME, luaopen_base },
                                          { LUA_STRLIBNAME, luaopen_string },
                                          { LUA_TABLIBNAME, luaopen_table },
                                          { LUA_MATHLIBNAME, luaopen_math },
                                          { LUA_UTF8LIBNAME, luaopen_utf8 } };
    static const struct {
        const char *library;
        const char *name;
        lua_CFunction replacement; /* NULL removes it */
    } changes[] = {
        { LUA_GNAME, "print", print_to_log },
        { LUA_GNAME, "pcall", sandbox_pcall },
        { LUA_GNAME, "setmetatable", set_metatable },
        { LUA_GNAME, "getmetatable", get_metatable },
        { LUA_STRLIBNAME, "dump", NULL },
        { LUA_STRLIBNAME, "rep", guard_rep },
        { LUA_STRLIBNAME, "find", search_find },
        { LUA_STRLIBNAME, "match", search_match },
        { LUA_STRLIBNAME, "gmatch", search_gmatch },
        { LUA_STRLIBNAME, "gsub", search_gsub },
        { LUA_TABLIBNAME, "insert", guard_length },
        { LUA_TABLIBNAME, "remove", guard_length },
        { LUA_TABLIBNAME, "move", guard_move },
        { LUA_TABLIBNAME, "sort", guard_sort },
        { LUA_MATHLIBNAME, "randomseed", NULL },
        { LUA_UTF8LIBNAME, "codes", guard_codes },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
        lua_pop(lua, 1);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        lua_getglobal(lua, changes[i].library);
        if (changes[i].replacement != NULL) {
            lua_getfield(lua, -1, changes[i].name);
            lua_pushcclosure(lua, changes[i].replacement, 1);
        } else {
            lua_pushnil(lua);
        }
        lua_setfield(lua, -2, changes[i].name);
        lua_pop(lua, 1);
    }
}

static void replace_with_copy(lua_State *lua)
{
    lua_newtable(lua);
    for (lua_pushnil(lua); lua_next(lua, -3);) {
        lua_pushvalue(lua, -2);
        lua_insert(lua, -2);
        lua_rawset(lua, -4);
    }
    lua_remove(lua, -2);
}

void library_push_globals(lua_State *lua)
{
    static const char *const allowed[] = {
        "_VERSION", "assert", "error",    "getmetatable", "ipairs", "math",   "next",   "pairs",
        "pcall",    "print",  "rawequal", "rawget",       "rawlen", "rawset", "select", "setmetatable",
        "string",   "table",  "tonumber", "tostring",     "type",   "utf8",
    };

    lua_newtable(lua);
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++) {
        if (lua_getglobal(lua, allowed[i]) == LUA_TTABLE)
            replace_with_copy(lua);
        lua_setfield(lua, -2, allowed[i]);
    }
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -2, LUA_GNAME);
}
