#include "script/prose.h"

#include "base/name.h"
#include "io/mail.h"
#include "script/bridge.h"
#include "script/sandbox.h"

/* The deadline can stop these functions only between pieces and list items. */
#define TEXT_MAX_MIB 1

/* What is left of a feed's name after the longest group and the colon. */
#define ID_MAX 190

/* GLib normalizes in quadratic time, so it gets a piece at a time. A cut before ASCII changes nothing. */
#define PIECE_MIN 64
#define PIECE_MAX 1024

/* Valid UTF-8 without NUL, where nil counts as empty. */
static const char *check_text(lua_State *lua, int argument)
{
    size_t length = 0;
    const char *text = luaL_optlstring(lua, argument, "", &length);

    luaL_argcheck(lua, length <= TEXT_MAX_MIB << 20, argument, "more than " G_STRINGIFY(TEXT_MAX_MIB) " MiB");
    luaL_argcheck(lua, g_utf8_validate_len(text, length, NULL), argument, "invalid UTF-8");
    return text;
}

static const char *push_and_free(lua_State *lua, char *text)
{
    const char *pushed = lua_pushstring(lua, sandbox_hold(lua, text, g_free));

    sandbox_release(lua);
    return pushed;
}

/* Pops a value onto the end of the list below it. */
static void append(lua_State *lua)
{
    deadline_poll(&sandbox_of(lua)->deadline);
    lua_rawseti(lua, -2, (lua_Integer)lua_rawlen(lua, -2) + 1);
}

static gboolean is_word_start(gunichar character)
{
    return character == '_' || g_unichar_isalnum(character);
}

static gboolean is_word_part(gunichar character)
{
    return is_word_start(character) || g_unichar_ismark(character);
}

static gboolean is_id_part(gunichar character)
{
    return character == '-' || is_word_part(character);
}

/* The first character for which `test` does not give `wanted`, or the end. */
static const char *skip(const char *at, gboolean (*test)(gunichar), bool wanted)
{
    while (*at != '\0' && (bool)test(g_utf8_get_char(at)) == wanted)
        at = g_utf8_next_char(at);
    return at;
}

static char *fold_piece(const char *text, gssize length)
{
    g_autofree char *normal = g_utf8_normalize(text, length, G_NORMALIZE_NFKC);
    g_autofree char *folded = g_utf8_casefold(normal, -1);

    return g_utf8_normalize(folded, -1, G_NORMALIZE_NFKC);
}

static const char *push_folded(lua_State *lua, const char *text, const char *end)
{
    const struct deadline *deadline = &sandbox_of(lua)->deadline;
    GString *out = g_string_sized_new(end - text);

    for (const char *cut = text; text < end && !deadline->passed; text = cut) {
        bool ascii = true;

        for (; cut < end && cut - text < ((guchar)*cut < 0x80 ? PIECE_MIN : PIECE_MAX);
             cut = g_utf8_next_char(cut))
            ascii &= (guchar)*cut < 0x80;
        g_autofree char *piece = ascii ? g_ascii_strdown(text, cut - text) : fold_piece(text, cut - text);
        g_string_append(out, piece);
    }

    const char *folded = push_and_free(lua, g_string_free(out, FALSE));
    deadline_poll(deadline);
    return folded;
}

static int fold(lua_State *lua)
{
    const char *text = check_text(lua, 1);

    push_folded(lua, text, text + strlen(text));
    return 1;
}

static int length(lua_State *lua)
{
    lua_pushinteger(lua, g_utf8_strlen(check_text(lua, 1), -1));
    return 1;
}

static int trim(lua_State *lua)
{
    const char *start = skip(check_text(lua, 1), g_unichar_isspace, true);
    const char *end = start + strlen(start);

    while (end > start && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    lua_pushlstring(lua, start, end - start);
    return 1;
}

static int split(lua_State *lua)
{
    const char *at = check_text(lua, 1);
    const char *separator = lua_isnoneornil(lua, 2) ? NULL : check_text(lua, 2);

    luaL_argcheck(lua, separator == NULL || *separator != '\0', 2, "empty separator");
    bridge_push_array(lua, 0);
    if (separator == NULL)
        at = skip(at, g_unichar_isspace, true);
    for (bool more = *at != '\0'; more;) {
        const char *end =
            separator == NULL ? skip(at, g_unichar_isspace, false) : strstr(at, separator) ?: at + strlen(at);

        lua_pushlstring(lua, at, end - at);
        append(lua);
        if (*end == '\0')
            break;
        at = separator == NULL ? skip(end, g_unichar_isspace, true) : end + strlen(separator);
        more = separator != NULL || *at != '\0';
    }
    return 1;
}

static int words(lua_State *lua)
{
    fold(lua);

    const char *at = lua_tostring(lua, -1);
    bridge_push_array(lua, 0);
    while (*(at = skip(at, is_word_start, false)) != '\0') {
        const char *end = skip(at, is_word_part, true);

        lua_pushlstring(lua, at, end - at);
        append(lua);
        at = end;
    }
    return 1;
}

static bool fits_as_id(const char *id)
{
    return strlen(id) <= ID_MAX && feed_id_valid(id);
}

static int feed_id(lua_State *lua)
{
    luaL_Buffer id;

    words(lua);

    int list = lua_gettop(lua);
    luaL_buffinit(lua, &id);
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(lua, list); i++) {
        luaL_addstring(&id, i > 1 ? "-" : "");
        lua_rawgeti(lua, list, i);
        luaL_addvalue(&id);
    }
    luaL_pushresult(&id);
    if (!fits_as_id(lua_tostring(lua, -1)))
        lua_pushnil(lua);
    return 1;
}

/* Not inside a word, an address or a character reference. */
static bool opens_name(const char *text, const char *sign)
{
    gunichar before = sign > text ? g_utf8_get_char(g_utf8_prev_char(sign)) : ' ';

    return !is_word_part(before) && before != '/' && before != '&' &&
           is_word_start(g_utf8_get_char(sign + 1));
}

/* Lists what `push_name` makes of the text after each sign, once each, if that can be a feed's id. */
static int list_names(lua_State *lua, char sign, const char *(*push_name)(lua_State *lua, const char *start))
{
    const char *text = check_text(lua, 1);

    lua_newtable(lua);

    int seen = lua_gettop(lua);
    bridge_push_array(lua, 0);
    for (const char *at = text; (at = strchr(at, sign)) != NULL; at++) {
        if (!opens_name(text, at))
            continue;

        const char *name = push_name(lua, at + 1);
        if (fits_as_id(name) && lua_getfield(lua, seen, name) == LUA_TNIL) {
            lua_pushboolean(lua, true);
            lua_setfield(lua, seen, name);
            lua_pop(lua, 1);
            append(lua);
        }
        lua_settop(lua, seen + 1);
    }
    return 1;
}

static const char *push_hashtag(lua_State *lua, const char *start)
{
    return push_folded(lua, start, skip(start, is_word_part, true));
}

/* A hyphen at the end is punctuation, and @ann@elsewhere is not our ann. */
static const char *push_mention(lua_State *lua, const char *start)
{
    const char *end = skip(start, is_id_part, true);

    if (*end == '@')
        return lua_pushstring(lua, "");
    while (end[-1] == '-')
        end--;
    return lua_pushlstring(lua, start, end - start);
}

static int hashtags(lua_State *lua)
{
    return list_names(lua, '#', push_hashtag);
}

static int mentions(lua_State *lua)
{
    return list_names(lua, '@', push_mention);
}

/* XML 1.0 has no way to write most control characters, even as references. */
static const char *markup_for(gunichar character)
{
    static const char *const references[] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;", ['\r'] = "&#13;",
    };

    if (character < G_N_ELEMENTS(references) && references[character] != NULL)
        return references[character];
    if ((character < ' ' && character != '\t' && character != '\n') || character == 0xfffe ||
        character == 0xffff)
        return "\xef\xbf\xbd";
    return NULL;
}

static int escape_markup(lua_State *lua)
{
    const char *at = check_text(lua, 1);
    luaL_Buffer out;

    luaL_buffinit(lua, &out);
    for (; *at != '\0'; at = g_utf8_next_char(at)) {
        const char *markup = markup_for(g_utf8_get_char(at));

        if (markup != NULL)
            luaL_addstring(&out, markup);
        else
            luaL_addlstring(&out, at, g_utf8_next_char(at) - at);
    }
    luaL_pushresult(&out);
    return 1;
}

static int escape_url(lua_State *lua)
{
    push_and_free(lua, g_uri_escape_string(check_text(lua, 1), NULL, FALSE));
    return 1;
}

static int is_email(lua_State *lua)
{
    lua_pushboolean(lua, mail_address_valid(check_text(lua, 1)));
    return 1;
}

void prose_open(lua_State *lua)
{
    static const luaL_Reg helpers[] = {
        { "trim", trim },
        { "split", split },
        { "fold", fold },
        { "length", length },
        { "words", words },
        { "hashtags", hashtags },
        { "mentions", mentions },
        { "feed_id", feed_id },
        { "is_email", is_email },
        { "escape_html", escape_markup },
        { "escape_xml", escape_markup },
        { "escape_url", escape_url },
        { 0 },
    };

    luaL_setfuncs(lua, helpers, 0);
}
