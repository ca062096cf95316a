/* Values between Lua and JSON.
 *
 * A table with the keys 1..n is an array, and one with string keys an object, whose members come out sorted.
 * An empty table is an object unless it is marked as an array. Integers stay integers. Null is nil, except in
 * an array, where `freshet.null` (the NULL light userdata) keeps its place. */
#pragma once

#include "script/sandbox.h"

#define BRIDGE_DEPTH_MAX 64

/* NULL is pushed as nil. */
void bridge_push(lua_State *lua, const json_t *value);

/* Pushes an empty table that is marked as an array. */
void bridge_push_array(lua_State *lua, int size);
void bridge_mark_array(lua_State *lua, int index);

/* A new reference. Raises on what JSON cannot hold, past `depth` levels, and past 16 MiB. Errors call the
 * value `name`. Runs none of a script's code. */
json_t *bridge_read(lua_State *lua, int index, const char *name, int depth);

/* Also takes what configurations and scripts return: a function becomes a marker, and `{ "name", key = 1 }`
 * an object with the member BRIDGE_FIRST_ITEM. */
json_t *bridge_read_declarations(lua_State *lua, int index);
bool bridge_is_function(const json_t *value);

#define BRIDGE_FIRST_ITEM "[1]"
