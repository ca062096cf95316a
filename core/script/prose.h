/* The text helpers of the `freshet` module. Each takes time in proportion to its input, which Lua's patterns
 * do not promise. */
#pragma once

#include <lua.h>

/* Adds them to the table on top of the stack. */
void prose_open(lua_State *lua);
