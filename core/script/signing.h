/* The helpers of the `freshet` module with which delivery methods sign and encode requests. Unlike the text
 * helpers, they take and give any bytes. */
#pragma once

#include <lua.h>

/* Adds them to the table on top of the stack. */
void signing_open(lua_State *lua);
