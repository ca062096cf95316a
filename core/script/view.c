#include "script/view.h"

#include "base/json.h"
#include "script/bridge.h"

/* Longer strings are remembered, as tables are, rather than copied at each use. */
#define SHORT_TEXT 128

struct view;

struct view_kind {
    const char *name;
    const char *const *fields;
    /* Pushes one value. */
    void (*push_field)(lua_State *lua, const struct view *view, struct slice name);
    bool adding;
};

struct view {
    const struct view_kind *kind;
    const void *subject;
    const struct record *previous;
    uint64_t job;   /* 0 if the subject is `text` or NULL, and so cannot expire */
    bool remembers; /* the user value is a table of fields */
    char text[];
};

/* Its address is the metatable's key in the registry. */
static const char metatable_key;

static struct view *push_view(lua_State *lua, const struct view_kind *kind, const void *subject, size_t room)
{
    struct view *view = lua_newuserdatauv(lua, sizeof *view + room, 1);

    *view = (struct view){ .kind = kind, .subject = subject, .job = sandbox_of(lua)->job };
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &metatable_key);
    lua_setmetatable(lua, -2);
    return view;
}

static void push_json_text(lua_State *lua, struct slice json)
{
    char number[32] = "";

    if (json.length == 0) {
        lua_pushnil(lua);
    } else if (json.bytes[0] == '"' && memchr(json.bytes, '\\', json.length) == NULL) {
        lua_pushlstring(lua, json.bytes + 1, json.length - 2);
    } else if (json.bytes[0] == 't' || json.bytes[0] == 'f') {
        lua_pushboolean(lua, json.bytes[0] == 't');
    } else if (json.length >= sizeof number ||
               lua_stringtonumber(lua, memcpy(number, json.bytes, json.length)) == 0) {
        bridge_push(lua, sandbox_hold_json(lua, json_read_own(json)));
        sandbox_release(lua);
    }
}

static void push_activity_field(lua_State *lua, const struct view *view, struct slice name)
{
    const struct record *record = view->subject;

    if (slice_is(name, "author"))
        lua_pushstring(lua, record->author);
    else if (!slice_is(name, "previous"))
        push_json_text(lua, record_field(record, name));
    else if (view->previous != NULL)
        view_push_activity(lua, view->previous, NULL);
    else
        lua_pushnil(lua);
}

static void push_reader_field(lua_State *lua, const struct view *view, struct slice name)
{
    lua_pushstring(lua, slice_is(name, "id") ? view->subject : NULL);
}

static void push_name_part(lua_State *lua, const char *feed, struct slice part)
{
    const char *colon = strchrnul(feed, ':');

    if (slice_is(part, "name"))
        lua_pushstring(lua, feed);
    else if (slice_is(part, "group"))
        lua_pushlstring(lua, feed, colon - feed);
    else
        lua_pushstring(lua, slice_is(part, "id") && *colon == ':' ? colon + 1 : NULL);
}

static void push_feed_field(lua_State *lua, const struct view *view, struct slice name)
{
    push_name_part(lua, view->subject, name);
}

static void push_home_field(lua_State *lua, const struct view *view, struct slice name)
{
    if (slice_is(name, "adding"))
        lua_pushboolean(lua, view->kind->adding);
    else
        push_feed_field(lua, view, name);
}

static void push_counted_feed_field(lua_State *lua, const struct view *view, struct slice name)
{
    const struct feed_facts *feed = view->subject;

    if (slice_is(name, "followers"))
        lua_pushinteger(lua, feed->followers);
    else if (slice_is(name, "following"))
        lua_pushinteger(lua, feed->following);
    else
        push_name_part(lua, feed->name, name);
}

static void push_follow_field(lua_State *lua, const struct view *view, struct slice name)
{
    const struct follow_facts *follow = view->subject;

    if (slice_is(name, "source"))
        lua_pushstring(lua, follow->source);
    else if (slice_is(name, "target"))
        lua_pushstring(lua, follow->target);
    else if (slice_is(name, "imported"))
        lua_pushboolean(lua, follow->imported);
    else if (!slice_is(name, "data"))
        lua_pushstring(lua, slice_is(name, "user") ? follow->user : NULL);
    else if (follow->data.length > 0)
        push_json_text(lua, follow->data);
    else
        lua_newtable(lua);
}

static void push_request_field(lua_State *lua, const struct view *view, struct slice name)
{
    const struct access_facts *access = view->subject;

    if (slice_is(name, "user"))
        lua_pushstring(lua, access->user);
    else if (slice_is(name, "claims"))
        bridge_push(lua, access->claims);
    else if (slice_is(name, "command"))
        lua_pushstring(lua, access->command);
    else if (slice_is(name, "action"))
        lua_pushstring(lua, access->action);
    else
        view_push_feed(lua, slice_is(name, "feed") ? access->feed : NULL);
}

#define FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct view_kind activity_kind = { "activity", FIELDS("author", "previous"), push_activity_field,
                                                false };
static const struct view_kind reader_kind = { "reader", FIELDS("id"), push_reader_field, false };
static const struct view_kind feed_kind = { "feed", FIELDS("name", "group", "id"), push_feed_field, false };
static const struct view_kind home_kinds[] = {
    { "feed", FIELDS("name", "group", "id", "adding"), push_home_field, false },
    { "feed", FIELDS("name", "group", "id", "adding"), push_home_field, true },
};
static const struct view_kind counted_feed_kind = { "feed",
                                                    FIELDS("name", "group", "id", "followers", "following"),
                                                    push_counted_feed_field, false };
static const struct view_kind follow_kind = { "follow",
                                              FIELDS("source", "target", "data", "user", "imported"),
                                              push_follow_field, false };
static const struct view_kind request_kind = { "request",
                                               FIELDS("user", "claims", "command", "action", "feed"),
                                               push_request_field, false };

/* Scripts cannot reach the metatable, so its functions are only ever called on a view. */
static struct view *current_view(lua_State *lua)
{
    struct view *view = lua_touserdata(lua, 1);

    if (view->job != 0 && view->job != sandbox_of(lua)->job)
        luaL_error(lua, "this %s was kept from an earlier call; keep a copy of its fields instead",
                   view->kind->name);
    return view;
}

static int index_view(lua_State *lua)
{
    struct view *view = current_view(lua);
    struct slice name = { 0 };

    if (lua_type(lua, 2) != LUA_TSTRING)
        return 0;
    name.bytes = lua_tolstring(lua, 2, &name.length);
    if (view->remembers) {
        lua_getiuservalue(lua, 1, 1);
        lua_pushvalue(lua, 2);
        if (lua_rawget(lua, -2) != LUA_TNIL)
            return 1;
    }
    view->kind->push_field(lua, view, name);

    int type = lua_type(lua, -1);
    if (type == LUA_TTABLE || (type == LUA_TSTRING && lua_rawlen(lua, -1) > SHORT_TEXT)) {
        if (!view->remembers) {
            lua_newtable(lua);
            lua_setiuservalue(lua, 1, 1);
            view->remembers = true;
        }
        lua_getiuservalue(lua, 1, 1);
        lua_pushvalue(lua, 2);
        lua_pushvalue(lua, -3);
        lua_rawset(lua, -3);
        lua_pop(lua, 1);
    }
    return 1;
}

static int refuse_change(lua_State *lua)
{
    const struct view *view = lua_touserdata(lua, 1);

    return luaL_error(lua, "the %s is read-only%s", view->kind->name,
                      view->kind == &activity_kind ? "; return { set = { ... } } from on_activity" : "");
}

/* Into the table on top of the stack, over what is there. */
static void copy_members(lua_State *lua, struct slice object)
{
    for (struct json_member member = { 0 }; json_next_member(object, &member);) {
        if (slice_is(member.value, "null"))
            continue;
        push_json_text(lua, (struct slice){ member.name.bytes - 1, member.name.length + 2 });
        push_json_text(lua, member.value);
        lua_rawset(lua, -3);
    }
}

void view_push_members(lua_State *lua, struct slice object)
{
    lua_newtable(lua);
    copy_members(lua, object);
}

static int next_field(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 2);
    return lua_next(lua, 1) ? 2 : 0;
}

static int iterate_view(lua_State *lua)
{
    const struct view *view = current_view(lua);

    lua_pushcfunction(lua, next_field);
    lua_newtable(lua);
    if (view->kind == &activity_kind) {
        const struct record *record = view->subject;

        copy_members(lua, record->computed);
        copy_members(lua, record->private_values);
        copy_members(lua, record->body);
    }
    for (const char *const *field = view->kind->fields; *field != NULL; field++) {
        view->kind->push_field(lua, view, slice_of(*field));
        lua_setfield(lua, -2, *field);
    }
    return 2;
}

void view_open(lua_State *lua)
{
    static const luaL_Reg methods[] = {
        { "__index", index_view }, { "__newindex", refuse_change }, { "__pairs", iterate_view }, { 0 }
    };

    luaL_newlib(lua, methods);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &metatable_key);
}

void view_push_activity(lua_State *lua, const struct record *activity, const struct record *previous)
{
    push_view(lua, &activity_kind, activity, 0)->previous = previous;
}

void view_push_follow(lua_State *lua, const struct follow_facts *follow)
{
    if (follow != NULL)
        push_view(lua, &follow_kind, follow, 0);
    else
        lua_pushnil(lua);
}

void view_push_request(lua_State *lua, const struct access_facts *access)
{
    push_view(lua, &request_kind, access, 0);
}

void view_push_counted_feed(lua_State *lua, const struct feed_facts *feed)
{
    push_view(lua, &counted_feed_kind, feed, 0);
}

/* The registry keeps the latest view of each such kind. */
static void push_text_view(lua_State *lua, const struct view_kind *kind, const char *text)
{
    lua_rawgetp(lua, LUA_REGISTRYINDEX, kind);

    struct view *view = lua_touserdata(lua, -1);
    if (view != NULL && g_strcmp0(view->subject, text) == 0)
        return;
    lua_pop(lua, 1);

    size_t size = text != NULL ? strlen(text) + 1 : 0;
    view = push_view(lua, kind, NULL, size);
    view->job = 0;
    if (text != NULL)
        view->subject = memcpy(view->text, text, size);
    lua_pushvalue(lua, -1);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, kind);
}

void view_push_reader(lua_State *lua, const char *id)
{
    push_text_view(lua, &reader_kind, id);
}

void view_push_feed(lua_State *lua, const char *name)
{
    if (name != NULL)
        push_text_view(lua, &feed_kind, name);
    else
        lua_pushnil(lua);
}

void view_push_home(lua_State *lua, const char *name, bool adding)
{
    push_text_view(lua, &home_kinds[adding], name);
}
