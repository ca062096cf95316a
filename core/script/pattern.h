/* Lua's patterns, matched in steps that the deadline can stop. Lua's own matcher cannot be interrupted, and
 * takes polynomial time on ordinary patterns, so a user's text could hold up the server through an honest
 * script. The one difference is that a malformed pattern raises even if the match would not reach the fault.
 */
#pragma once

#include "base/text.h"
#include "script/sandbox.h"

struct pattern;

/* Pushes the userdata that holds the result, which borrows both texts. A leading ^ is the caller's to strip.
 */
struct pattern *pattern_compile(lua_State *lua, struct slice text, struct slice subject);

/* The end of the match that starts at `start`, or NULL. */
const char *pattern_match(struct pattern *pattern, const char *start);

int pattern_capture_count(const struct pattern *pattern);

/* Of the latest match, counting from 0. With no captures, capture 0 is the whole match. */
void pattern_push_capture(lua_State *lua, const struct pattern *pattern, int index);
