/* The `freshet` module: the host's functions, and helpers for text, JSON and times. */
#pragma once

#include "script/policy.h"
#include "script/sandbox.h"

/* Once for each state, which `host` must outlive. */
void module_open(lua_State *lua, struct host *host);

/* It is read-only, so all scripts share it. */
void module_push(lua_State *lua);
