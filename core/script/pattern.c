#include "script/pattern.h"

#define CAPTURES_MAX 32

enum item_kind {
    /* These match one byte, and so may repeat. */
    ITEM_BYTE,
    ITEM_ANY,
    ITEM_CLASS,
    ITEM_SET,

    ITEM_MARK, /* an end of a capture */
    ITEM_BALANCE,
    ITEM_FRONTIER,
    ITEM_REFERENCE,
    ITEM_END,
};

/* Patterns have no alternatives or repeated groups. So each item matches once, and can keep its own part of
 * the match: there is no stack to backtrack on. */
struct item {
    enum item_kind kind;
    char repeat;       /* one of * + - ?, or 0 */
    struct slice text; /* the byte, the class's letter, the set's inside, the pair, or the capture's digit */
    const char *from;
    const char *to;
};

struct capture {
    const struct item *open;
    const struct item *close; /* NULL until it is closed; the same as `open` for a position */
};

struct pattern {
    const struct deadline *deadline;
    struct slice subject;
    struct slice match;
    struct capture captures[CAPTURES_MAX];
    int capture_count;
    size_t count;
    struct item items[];
};

struct parser {
    lua_State *lua;
    const char *at;
    const char *end;
    struct pattern *pattern;
};

static bool take_if(struct parser *parser, char wanted)
{
    bool found = parser->at < parser->end && *parser->at == wanted;

    parser->at += found;
    return found;
}

static struct slice take(struct parser *parser, size_t length, const char *complaint)
{
    if ((size_t)(parser->end - parser->at) < length)
        luaL_error(parser->lua, "malformed pattern (%s)", complaint);
    parser->at += length;
    return (struct slice){ parser->at - length, length };
}

/* From just past the [. The first member may be a ]. */
static struct slice take_set(struct parser *parser)
{
    const char *start = parser->at;

    take_if(parser, '^');
    do {
        take_if(parser, '%');
        take(parser, 1, "missing ']'");
    } while (!take_if(parser, ']'));
    return (struct slice){ start, parser->at - 1 - start };
}

static void open_capture(struct parser *parser, const struct item *item)
{
    struct pattern *pattern = parser->pattern;

    if (pattern->capture_count == CAPTURES_MAX)
        luaL_error(parser->lua, "too many captures");
    pattern->captures[pattern->capture_count++] =
        (struct capture){ item, take_if(parser, ')') ? item : NULL };
}

static struct capture *innermost_open(struct pattern *pattern)
{
    for (int i = pattern->capture_count - 1; i >= 0; i--)
        if (pattern->captures[i].close == NULL)
            return &pattern->captures[i];
    return NULL;
}

static void close_capture(struct parser *parser, const struct item *item)
{
    struct capture *capture = innermost_open(parser->pattern);

    if (capture != NULL)
        capture->close = item;
    else
        luaL_error(parser->lua, "malformed pattern (')' closes no capture)");
}

static enum item_kind parse_escape(struct parser *parser, struct item *item)
{
    item->text = take(parser, 1, "ends with '%'");

    char letter = item->text.bytes[0];
    int capture = letter - '1';
    if (letter == 'b') {
        item->text = take(parser, 2, "'%b' needs two characters");
        return ITEM_BALANCE;
    }
    if (letter == 'f') {
        if (!take_if(parser, '['))
            luaL_error(parser->lua, "malformed pattern ('%%f' needs a set)");
        item->text = take_set(parser);
        return ITEM_FRONTIER;
    }
    if (!g_ascii_isdigit(letter))
        return ITEM_CLASS;
    if (capture < 0 || capture >= parser->pattern->capture_count ||
        parser->pattern->captures[capture].close == NULL)
        luaL_error(parser->lua, "malformed pattern ('%%%c' is not a finished capture)", letter);
    return ITEM_REFERENCE;
}

static enum item_kind parse_item(struct parser *parser, struct item *item)
{
    item->text = (struct slice){ parser->at++, 1 };
    switch (item->text.bytes[0]) {
    case '(':
        open_capture(parser, item);
        return ITEM_MARK;
    case ')':
        close_capture(parser, item);
        return ITEM_MARK;
    case '[':
        item->text = take_set(parser);
        return ITEM_SET;
    case '%':
        return parse_escape(parser, item);
    case '.':
        return ITEM_ANY;
    case '$':
        return parser->at == parser->end ? ITEM_END : ITEM_BYTE;
    default:
        return ITEM_BYTE;
    }
}

struct pattern *pattern_compile(lua_State *lua, struct slice text, struct slice subject)
{
    struct pattern *pattern = lua_newuserdatauv(lua, sizeof *pattern + text.length * sizeof(struct item), 0);
    struct parser parser = { lua, text.bytes, text.bytes + text.length, pattern };

    *pattern = (struct pattern){ .deadline = &sandbox_of(lua)->deadline, .subject = subject };
    while (parser.at < parser.end) {
        struct item *item = &pattern->items[pattern->count++];

        item->kind = parse_item(&parser, item);
        item->repeat = 0;
        if (item->kind <= ITEM_SET && parser.at < parser.end && memchr("*+-?", *parser.at, 4) != NULL)
            item->repeat = *parser.at++;
    }
    if (innermost_open(pattern) != NULL)
        luaL_error(lua, "malformed pattern (a capture is not closed)");
    return pattern;
}

/* A letter that names no class stands for itself. A capital is the complement. */
static bool in_class(char letter, char byte)
{
    static const guint16 classes[UCHAR_MAX + 1] = {
        ['a'] = G_ASCII_ALPHA, ['c'] = G_ASCII_CNTRL,  ['d'] = G_ASCII_DIGIT, ['g'] = G_ASCII_GRAPH,
        ['l'] = G_ASCII_LOWER, ['p'] = G_ASCII_PUNCT,  ['s'] = G_ASCII_SPACE, ['u'] = G_ASCII_UPPER,
        ['w'] = G_ASCII_ALNUM, ['x'] = G_ASCII_XDIGIT,
    };
    bool complement = g_ascii_isupper(letter);
    guchar name = complement ? letter - 'A' + 'a' : letter;

    if (name == 'z')
        return (byte == '\0') != complement;
    if (classes[name] == 0)
        return byte == letter;
    /* GLib does not count a vertical tab as a space. */
    return ((g_ascii_table[(guchar)byte] & classes[name]) != 0 || (name == 's' && byte == '\v')) !=
           complement;
}

static bool in_set(struct slice set, char byte)
{
    bool complement = set.bytes[0] == '^';
    const char *end = set.bytes + set.length;
    bool found = false;

    for (const char *at = set.bytes + complement; at < end && !found;) {
        if (at[0] == '%') {
            found = in_class(at[1], byte);
            at += 2;
        } else if (at + 2 < end && at[1] == '-') {
            found = (guchar)at[0] <= (guchar)byte && (guchar)byte <= (guchar)at[2];
            at += 3;
        } else {
            found = *at++ == byte;
        }
    }
    return found != complement;
}

static const char *subject_end(const struct pattern *pattern)
{
    return pattern->subject.bytes + pattern->subject.length;
}

/* Takes one more byte into the item's part, if it can. */
static bool extend(const struct pattern *pattern, struct item *item)
{
    deadline_poll(pattern->deadline);
    if (item->to == subject_end(pattern))
        return false;

    bool fits = item->kind == ITEM_BYTE    ? *item->to == item->text.bytes[0]
                : item->kind == ITEM_CLASS ? in_class(item->text.bytes[0], *item->to)
                                           : item->kind == ITEM_ANY || in_set(item->text, *item->to);
    item->to += fits;
    return fits;
}

static bool match_balance(const struct pattern *pattern, struct item *item)
{
    size_t depth = 1;

    if (item->to == subject_end(pattern) || *item->to != item->text.bytes[0])
        return false;
    for (item->to++; depth > 0 && item->to < subject_end(pattern); item->to++) {
        if (*item->to == item->text.bytes[1])
            depth--;
        else if (*item->to == item->text.bytes[0])
            depth++;
    }
    return depth == 0;
}

/* Beyond either end of the subject lies a NUL. */
static bool match_frontier(const struct pattern *pattern, const struct item *item)
{
    const char *before = item->from > pattern->subject.bytes ? item->from - 1 : "";
    const char *after = item->from < subject_end(pattern) ? item->from : "";

    return !in_set(item->text, *before) && in_set(item->text, *after);
}

static bool match_reference(const struct pattern *pattern, struct item *item)
{
    const struct capture *capture = &pattern->captures[item->text.bytes[0] - '1'];
    ptrdiff_t length = capture->close->from - capture->open->from;

    if (capture->close == capture->open || subject_end(pattern) - item->from < length ||
        memcmp(item->from, capture->open->from, length) != 0)
        return false;
    item->to += length;
    return true;
}

/* The item's first choice. */
static bool enter(const struct pattern *pattern, struct item *item, const char *at)
{
    item->from = item->to = at;
    switch (item->kind) {
    case ITEM_MARK:
        return true;
    case ITEM_BALANCE:
        return match_balance(pattern, item);
    case ITEM_FRONTIER:
        return match_frontier(pattern, item);
    case ITEM_REFERENCE:
        return match_reference(pattern, item);
    case ITEM_END:
        return at == subject_end(pattern);
    default:
        break;
    }
    if (item->repeat == '-')
        return true;
    while (extend(pattern, item) && (item->repeat == '*' || item->repeat == '+'))
        continue;
    return item->to > at || item->repeat == '*' || item->repeat == '?';
}

/* Its next choice: one byte more if it is lazy, and one less if it is greedy. */
static bool retry(const struct pattern *pattern, struct item *item)
{
    if (item->repeat == '-')
        return extend(pattern, item);
    if (item->repeat == 0 || item->to - item->from == (item->repeat == '+' ? 1 : 0))
        return false;
    item->to--;
    return true;
}

const char *pattern_match(struct pattern *pattern, const char *start)
{
    const char *at = start;

    for (size_t i = 0; i < pattern->count; at = pattern->items[i++].to) {
        deadline_poll(pattern->deadline);
        if (enter(pattern, &pattern->items[i], at))
            continue;
        do {
            if (i == 0)
                return NULL;
        } while (!retry(pattern, &pattern->items[--i]));
    }
    pattern->match = (struct slice){ start, at - start };
    return at;
}

int pattern_capture_count(const struct pattern *pattern)
{
    return pattern->capture_count;
}

void pattern_push_capture(lua_State *lua, const struct pattern *pattern, int index)
{
    const struct capture *capture = &pattern->captures[index];

    if (index == 0 && pattern->capture_count == 0)
        lua_pushlstring(lua, pattern->match.bytes, pattern->match.length);
    else if (index >= pattern->capture_count)
        luaL_error(lua, "the pattern has no capture %%%d", index + 1);
    else if (capture->close == capture->open)
        lua_pushinteger(lua, capture->open->from - pattern->subject.bytes + 1);
    else
        lua_pushlstring(lua, capture->open->from, capture->close->from - capture->open->from);
}
