/* string.find, match, gmatch and gsub, as Lua's manual describes them, over a matcher that can be stopped. */
#pragma once

#include <lua.h>

int search_find(lua_State *lua);
int search_match(lua_State *lua);
int search_gmatch(lua_State *lua);
int search_gsub(lua_State *lua);
