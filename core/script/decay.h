/* The `freshet` module's decay curves, each called as curve(distance, scale, offset, decay). One is 1 within
 * `offset` of zero, and has fallen to `decay` a further `scale` away. */
#pragma once

#include <lauxlib.h>

int decay_exp(lua_State *lua);
int decay_linear(lua_State *lua);
int decay_gauss(lua_State *lua);
