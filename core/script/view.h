/* The arguments of hooks: read-only userdata that work out a field when a script asks for it.
 *
 * A view borrows its subject for the current job, and raises if it is used in a later one. A table that it
 * gives out is a copy, which no other view shares. */
#pragma once

#include "script/policy.h"
#include "script/sandbox.h"

/* Once for each state. */
void view_open(lua_State *lua);

/* `previous` may be NULL. */
void view_push_activity(lua_State *lua, const struct record *activity, const struct record *previous);

/* A table with the members of a stored JSON object, which may be an empty slice. */
void view_push_members(lua_State *lua, struct slice object);

/* Pushes nil for NULL. */
void view_push_follow(lua_State *lua, const struct follow_facts *follow);

void view_push_request(lua_State *lua, const struct access_facts *access);
void view_push_counted_feed(lua_State *lua, const struct feed_facts *feed);

/* These three own their text, and are reused while it stays the same, as it does down a page. */
void view_push_reader(lua_State *lua, const char *id);
void view_push_feed(lua_State *lua, const char *name);
void view_push_home(lua_State *lua, const char *name, bool adding);
