#include "script/search.h"

#include "script/pattern.h"

enum { SUBJECT = 1, PATTERN, START, REPLACEMENT = START, PLAIN, MOST = PLAIN };

/* A walk over the matches of a pattern in a subject. */
struct search {
    struct pattern *pattern;
    struct slice subject;
    bool anchored;
    size_t next;       /* the offset to try; past the subject's length when there is none */
    const char *start; /* of the latest match */
    const char *end;
};

static struct slice check_slice(lua_State *lua, int argument)
{
    struct slice slice = { 0 };

    slice.bytes = luaL_checklstring(lua, argument, &slice.length);
    return slice;
}

/* Positions count from 1, or back from the end. */
static size_t check_start(lua_State *lua)
{
    lua_Integer length = (lua_Integer)check_slice(lua, SUBJECT).length;
    lua_Integer position = luaL_optinteger(lua, START, 1);

    if (position >= 0)
        return MAX(position, 1) - 1;
    return position < -length ? 0 : length + position;
}

/* Pushes the compiled pattern. */
static struct search begin(lua_State *lua, size_t offset, bool may_anchor)
{
    struct slice subject = check_slice(lua, SUBJECT);
    struct slice text = check_slice(lua, PATTERN);
    bool anchored = may_anchor && text.bytes[0] == '^';

    return (struct search){
        .pattern =
            pattern_compile(lua, (struct slice){ text.bytes + anchored, text.length - anchored }, subject),
        .subject = subject,
        .anchored = anchored,
        .next = offset,
    };
}

/* An empty match straight after another match does not count. */
static bool advance(struct search *search)
{
    while (search->next <= search->subject.length) {
        const char *start = search->subject.bytes + search->next;
        const char *end = pattern_match(search->pattern, start);

        search->next = search->anchored ? SIZE_MAX : search->next + 1;
        if (end == NULL || end == search->end)
            continue;
        search->start = start;
        search->end = end;
        if (!search->anchored)
            search->next = end - search->subject.bytes;
        return true;
    }
    return false;
}

/* With `or_match`, a pattern without captures gives the whole match. Returns how many it pushed. */
static int push_captures(lua_State *lua, const struct search *search, bool or_match)
{
    int count = MAX(pattern_capture_count(search->pattern), or_match ? 1 : 0);

    luaL_checkstack(lua, count, NULL);
    for (int i = 0; i < count; i++)
        pattern_push_capture(lua, search->pattern, i);
    return count;
}

static int push_span(lua_State *lua, struct slice subject, const char *start, const char *end)
{
    lua_pushinteger(lua, start - subject.bytes + 1);
    lua_pushinteger(lua, end - subject.bytes);
    return 2;
}

static int push_not_found(lua_State *lua)
{
    lua_pushnil(lua);
    return 1;
}

static bool is_plain(struct slice text)
{
    return strcspn(text.bytes, "^$*+?.([%-") == text.length;
}

int search_find(lua_State *lua)
{
    struct slice subject = check_slice(lua, SUBJECT);
    struct slice text = check_slice(lua, PATTERN);
    size_t offset = check_start(lua);

    if (offset > subject.length)
        return push_not_found(lua);
    if (lua_toboolean(lua, PLAIN) || is_plain(text)) {
        /* Unlike Lua's plain search, this takes linear time. */
        const char *found = memmem(subject.bytes + offset, subject.length - offset, text.bytes, text.length);

        return found != NULL ? push_span(lua, subject, found, found + text.length) : push_not_found(lua);
    }

    struct search search = begin(lua, offset, true);
    if (!advance(&search))
        return push_not_found(lua);

    int count = push_span(lua, subject, search.start, search.end);
    return count + push_captures(lua, &search, false);
}

int search_match(lua_State *lua)
{
    struct search search = begin(lua, check_start(lua), true);

    return advance(&search) ? push_captures(lua, &search, true) : push_not_found(lua);
}

static int next_match(lua_State *lua)
{
    struct search *search = lua_touserdata(lua, lua_upvalueindex(1));

    return advance(search) ? push_captures(lua, search, true) : 0;
}

int search_gmatch(lua_State *lua)
{
    struct search search = begin(lua, check_start(lua), false);

    /* The upvalues are the search, and then all that it borrows. */
    *(struct search *)lua_newuserdatauv(lua, sizeof search, 0) = search;
    lua_insert(lua, -2);
    lua_pushvalue(lua, SUBJECT);
    lua_pushvalue(lua, PATTERN);
    lua_pushcclosure(lua, next_match, 4);
    return 1;
}

static void add_template(lua_State *lua, const struct search *search, luaL_Buffer *out)
{
    struct slice template = check_slice(lua, REPLACEMENT);

    for (size_t i = 0; i < template.length; i++) {
        deadline_poll(&sandbox_of(lua)->deadline);
        /* A Lua string ends with a NUL, so there is a byte after any %. */
        if (template.bytes[i] != '%' || template.bytes[++i] == '%') {
            luaL_addchar(out, template.bytes[i]);
        } else if (template.bytes[i] == '0') {
            luaL_addlstring(out, search->start, search->end - search->start);
        } else if (g_ascii_isdigit(template.bytes[i])) {
            pattern_push_capture(lua, search->pattern, template.bytes[i] - '1');
            luaL_addvalue(out);
        } else {
            luaL_error(lua, "'%%' in a replacement needs a digit or another '%%' after it");
        }
    }
}

/* What the table or function gives for the match. False or nil keeps the match. */
static void add_lookup(lua_State *lua, const struct search *search, luaL_Buffer *out)
{
    if (lua_istable(lua, REPLACEMENT)) {
        pattern_push_capture(lua, search->pattern, 0);
        lua_gettable(lua, REPLACEMENT);
    } else {
        lua_pushvalue(lua, REPLACEMENT);
        lua_call(lua, push_captures(lua, search, true), 1);
    }
    if (lua_isstring(lua, -1)) {
        luaL_addvalue(out);
        return;
    }
    if (lua_toboolean(lua, -1))
        luaL_error(lua, "a replacement must be a string, not a %s", luaL_typename(lua, -1));
    lua_pop(lua, 1);
    luaL_addlstring(out, search->start, search->end - search->start);
}

int search_gsub(lua_State *lua)
{
    bool is_template = lua_isstring(lua, REPLACEMENT);
    lua_Integer most = luaL_optinteger(lua, MOST, LUA_MAXINTEGER);
    lua_Integer count = 0;
    luaL_Buffer out;

    luaL_argexpected(lua, is_template || lua_istable(lua, REPLACEMENT) || lua_isfunction(lua, REPLACEMENT),
                     REPLACEMENT, "string, table or function");

    struct search search = begin(lua, 0, true);
    const char *copied = search.subject.bytes;
    luaL_buffinit(lua, &out);
    for (; count < most && advance(&search); count++) {
        deadline_poll(&sandbox_of(lua)->deadline);
        luaL_addlstring(&out, copied, search.start - copied);
        if (is_template)
            add_template(lua, &search, &out);
        else
            add_lookup(lua, &search, &out);
        copied = search.end;
    }
    luaL_addlstring(&out, copied, search.subject.bytes + search.subject.length - copied);
    luaL_pushresult(&out);
    lua_pushinteger(lua, count);
    return 2;
}
