/* The part of Lua's standard library that scripts get: no I/O, no loading of code, and no C function that
 * can run long without the deadline being able to stop it. */
#pragma once

#include "script/sandbox.h"

/* Once for each state. */
void library_open(lua_State *lua);

/* Pushes a new table of globals, which shares nothing that can be changed with any other. */
void library_push_globals(lua_State *lua);
