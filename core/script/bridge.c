#include "script/bridge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_MARK "freshet.array"
#define SIZE_MAX_MIB 16
#define VALUE_OVERHEAD 64
#define SLOTS_PER_LEVEL 8

/* No other string can hold a NUL. */
static const char function_marker[] = "\0function";

void bridge_mark_array(lua_State *lua, int index)
{
    index = lua_absindex(lua, index);
    luaL_newmetatable(lua, ARRAY_MARK);
    lua_setmetatable(lua, index);
}

void bridge_push_array(lua_State *lua, int size)
{
    lua_createtable(lua, size, 0);
    bridge_mark_array(lua, -1);
}

static void push_items(lua_State *lua, const json_t *array)
{
    size_t index = 0;
    json_t *item = NULL;

    bridge_push_array(lua, (int)json_array_size(array));
    json_array_foreach(array, index, item) {
        if (json_is_null(item))
            lua_pushlightuserdata(lua, NULL);
        else
            bridge_push(lua, item);
        lua_rawseti(lua, -2, (lua_Integer)index + 1);
    }
}

static void push_members(lua_State *lua, const json_t *object)
{
    const char *name = NULL;
    json_t *member = NULL;

    lua_createtable(lua, 0, (int)json_object_size(object));
    json_object_foreach((json_t *)object, name, member) {
        bridge_push(lua, member);
        lua_setfield(lua, -2, name);
    }
}

void bridge_push(lua_State *lua, const json_t *value)
{
    deadline_poll(&sandbox_of(lua)->deadline);
    luaL_checkstack(lua, SLOTS_PER_LEVEL, NULL);
    if (json_is_object(value))
        push_members(lua, value);
    else if (json_is_array(value))
        push_items(lua, value);
    else if (json_is_string(value))
        lua_pushlstring(lua, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        lua_pushinteger(lua, json_integer_value(value));
    else if (json_is_real(value))
        lua_pushnumber(lua, json_real_value(value));
    else if (json_is_boolean(value))
        lua_pushboolean(lua, json_is_true(value));
    else
        lua_pushnil(lua);
}

struct reading {
    lua_State *lua;
    const char *name;
    int depth;
    bool declarations;
    size_t size;
};

/* Where a value goes. The chain of these words errors, and finds cycles. */
struct slot {
    const struct slot *outer;
    const void *table; /* the Lua table that the value is in */
    json_t *container; /* what that table is becoming */
    const char *key;   /* NULL in an array */
    size_t position;
    int level;
};

static void append_path(GString *path, const struct slot *slot)
{
    if (slot->outer == NULL)
        return;
    append_path(path, slot->outer);
    if (slot->key == NULL)
        g_string_append_printf(path, "[%zu]", slot->position);
    else
        g_string_append_printf(path, "%s%.40s", path->len > 0 ? "." : "", slot->key);
}

static void refuse(const struct reading *reading, const struct slot *slot, const char *why)
{
    GString *path = g_string_new(reading->name);

    append_path(path, slot);
    const char *text = sandbox_hold(reading->lua, g_string_free(path, FALSE), g_free);
    luaL_error(reading->lua, "%s %s", text[0] != '\0' ? text : "the returned value", why);
}

static void count_size(struct reading *reading, const struct slot *slot, size_t size)
{
    deadline_poll(&sandbox_of(reading->lua)->deadline);
    reading->size += size;
    if (reading->size > (size_t)SIZE_MAX_MIB << 20)
        refuse(reading, slot, "takes the value past " G_STRINGIFY(SIZE_MAX_MIB) " MiB");
}

/* The string on top of the stack. */
static const char *read_text(struct reading *reading, const struct slot *slot)
{
    size_t length = 0;
    const char *text = lua_tolstring(reading->lua, -1, &length);

    count_size(reading, slot, length);
    if (!g_utf8_validate_len(text, length, NULL))
        refuse(reading, slot, "holds a NUL or text that is not UTF-8; was it cut inside a character?");
    return text;
}

static json_t *read_scalar(struct reading *reading, const struct slot *slot)
{
    lua_State *lua = reading->lua;

    switch (lua_type(lua, -1)) {
    case LUA_TNIL:
    case LUA_TLIGHTUSERDATA:
        return json_null();
    case LUA_TBOOLEAN:
        return json_boolean(lua_toboolean(lua, -1));
    case LUA_TSTRING:
        return json_string_nocheck(read_text(reading, slot));
    case LUA_TNUMBER:
        if (lua_isinteger(lua, -1))
            return json_integer(lua_tointeger(lua, -1));
        if (!isfinite(lua_tonumber(lua, -1)))
            refuse(reading, slot, "is not a finite number");
        return json_real(lua_tonumber(lua, -1));
    default:
        if (!reading->declarations || !lua_isfunction(lua, -1))
            refuse(reading, slot, "is not plain data");
        return json_stringn_nocheck(function_marker, sizeof function_marker);
    }
}

/* A container is placed before it is filled, so that the root owns everything when an error unwinds. */
static json_t *place(const struct slot *slot, json_t *value)
{
    if (slot->key != NULL)
        json_object_set_new_nocheck(slot->container, slot->key, value);
    else
        json_array_append_new(slot->container, value);
    return value;
}

struct keys {
    size_t names;
    size_t items;
};

static struct keys count_keys(struct reading *reading, const struct slot *slot)
{
    lua_State *lua = reading->lua;
    struct keys keys = { 0 };
    lua_Integer highest = 0;

    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pop(lua, 1);
        count_size(reading, slot, VALUE_OVERHEAD);
        if (lua_type(lua, -1) == LUA_TSTRING) {
            keys.names++;
        } else if (lua_isinteger(lua, -1) && lua_tointeger(lua, -1) > 0) {
            keys.items++;
            highest = MAX(highest, lua_tointeger(lua, -1));
        } else {
            refuse(reading, slot, "has a key that is neither a string nor a position in a list");
        }
    }
    if ((size_t)highest != keys.items)
        refuse(reading, slot, "is a list with a nil in it");
    if (keys.names > 0 && keys.items > (reading->declarations ? 1 : 0))
        refuse(reading, slot, "mixes list items with named keys");
    return keys;
}

static void read_value(struct reading *reading, const struct slot *slot);

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void read_members(struct reading *reading, struct slot *member, size_t count)
{
    lua_State *lua = reading->lua;
    const char **names = sandbox_hold(lua, g_new(const char *, count + 1), g_free);
    size_t found = 0;

    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pop(lua, 1);
        if (lua_type(lua, -1) == LUA_TSTRING)
            names[found++] = read_text(reading, member->outer);
    }
    qsort(names, found, sizeof *names, compare_texts);
    for (size_t i = 0; i < found; i++) {
        member->key = names[i];
        lua_pushstring(lua, names[i]);
        lua_rawget(lua, -2);
        read_value(reading, member);
    }
    sandbox_release(lua);
}

static bool is_marked_array(lua_State *lua)
{
    if (!lua_getmetatable(lua, -1))
        return false;
    luaL_getmetatable(lua, ARRAY_MARK);
    bool marked = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return marked;
}

static void read_table(struct reading *reading, const struct slot *slot)
{
    lua_State *lua = reading->lua;
    struct slot inner = { .outer = slot, .table = lua_topointer(lua, -1), .level = slot->level + 1 };

    for (const struct slot *outer = slot; outer != NULL; outer = outer->outer)
        if (outer->table == inner.table)
            refuse(reading, slot, "contains itself");
    if (inner.level > reading->depth)
        refuse(reading, slot, "is nested too deeply");

    struct keys keys = count_keys(reading, slot);
    bool is_array = keys.names == 0 && (keys.items > 0 || is_marked_array(lua));
    inner.container = place(slot, is_array ? json_array() : json_object());
    inner.key = is_array ? NULL : BRIDGE_FIRST_ITEM;
    for (inner.position = 1; inner.position <= keys.items; inner.position++) {
        lua_rawgeti(lua, -1, (lua_Integer)inner.position);
        read_value(reading, &inner);
    }
    if (!is_array)
        read_members(reading, &inner, keys.names);
}

/* Pops the value. */
static void read_value(struct reading *reading, const struct slot *slot)
{
    lua_State *lua = reading->lua;

    luaL_checkstack(lua, SLOTS_PER_LEVEL, NULL);
    /* Only our views are such userdata, and their __pairs iterates over a plain copy. */
    if (lua_type(lua, -1) == LUA_TUSERDATA && luaL_getmetafield(lua, -1, "__pairs") != LUA_TNIL) {
        lua_insert(lua, -2);
        lua_call(lua, 1, 2);
        lua_remove(lua, -2);
    }
    if (lua_istable(lua, -1))
        read_table(reading, slot);
    else
        place(slot, read_scalar(reading, slot));
    lua_pop(lua, 1);
}

static json_t *read_root(struct reading *reading, int index)
{
    lua_State *lua = reading->lua;
    struct slot root = { 0 };
    json_t *value = NULL;

    lua_pushvalue(lua, index);
    if (!lua_istable(lua, -1) && lua_type(lua, -1) != LUA_TUSERDATA) {
        value = read_scalar(reading, &root);
        lua_pop(lua, 1);
        return value;
    }
    root.container = sandbox_hold_json(lua, json_array());
    read_value(reading, &root);
    value = json_incref(json_array_get(root.container, 0));
    sandbox_release(lua);
    return value;
}

json_t *bridge_read(lua_State *lua, int index, const char *name, int depth)
{
    /* What the hooks on every item of a page answer. */
    if (lua_type(lua, index) == LUA_TBOOLEAN)
        return json_boolean(lua_toboolean(lua, index));
    return read_root(&(struct reading){ .lua = lua, .name = name, .depth = depth }, index);
}

json_t *bridge_read_declarations(lua_State *lua, int index)
{
    struct reading reading = { .lua = lua, .name = "", .depth = BRIDGE_DEPTH_MAX, .declarations = true };

    return read_root(&reading, index);
}

bool bridge_is_function(const json_t *value)
{
    return json_string_length(value) == sizeof function_marker && json_string_value(value)[0] == '\0';
}
