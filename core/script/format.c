/* Compiles a format, by recursive descent. A function here returns NULL once the parser has failed. */
#include "base/clock.h"
#include "base/json.h"
#include "script/format_tree.h"

#include <time.h>

#define NESTING_MAX 64
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define SPACES " \t\r\n"

/* The directives of strftime that depend only on the day, and the others that a format may use. */
#define DAY_DIRECTIVES "aAbBCdDeFgGjmuUVwWyY%"
#define CLOCK_DIRECTIVES "HIMpRST"

struct parser {
    struct arena *arena;
    const char *text;
    const char *at;
    const char *path;
    int nesting;
    bool failed;
    struct error *err;
};

static struct format *refuse(struct parser *parser, const char *complaint)
{
    const char *line_start = parser->text;
    int line = 1;

    if (parser->failed)
        return NULL;
    for (const char *c = parser->text; c < parser->at; c++) {
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    }
    parser->failed = true;
    fail_field(parser->err, parser->path, "%s, at its line %d, column %ld", complaint, line,
               g_utf8_strlen(line_start, parser->at - line_start) + 1);
    return NULL;
}

static struct format *add_node(struct parser *parser, struct format node)
{
    return parser->failed ? NULL : memcpy(arena_new(parser->arena, struct format, 1), &node, sizeof node);
}

static struct format *add_text(struct parser *parser, enum format_kind kind, struct slice text)
{
    return add_node(parser, (struct format){ .kind = kind,
                                             .text = { arena_bytes(parser->arena, text.bytes, text.length),
                                                       text.length } });
}

static void skip_spaces(struct parser *parser)
{
    parser->at += strspn(parser->at, SPACES);
}

/* A word counts only if it is whole. */
static bool accept(struct parser *parser, const char *token)
{
    skip_spaces(parser);
    if (parser->failed || !g_str_has_prefix(parser->at, token) ||
        (g_ascii_isalpha(token[0]) && strspn(parser->at, NAME_CHARACTERS) != strlen(token)))
        return false;
    parser->at += strlen(token);
    return true;
}

static void expect(struct parser *parser, const char *token)
{
    if (!accept(parser, token)) {
        g_autofree char *complaint = g_strdup_printf("lacks \"%s\"", token);

        refuse(parser, *parser->at == '|' ? "has a filter, which only a `group` hook can do" : complaint);
    }
}

static struct format *parse_string(struct parser *parser)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) json = g_string_new(NULL);

    skip_spaces(parser);
    char quote = *parser->at;
    if (quote != '"' && quote != '\'')
        return refuse(parser, "lacks a string in quotes");
    const char *c = parser->at + 1;
    for (; *c != quote; c++) {
        c += c[0] == '\\' && (c[1] == quote || c[1] == '\\');
        if (*c == '\0')
            return refuse(parser, "has a string that is not closed");
        g_string_append_c(text, *c);
    }
    parser->at = c + 1;
    json_write_string(json, slice_of(text->str));
    return add_text(parser, FORMAT_STRING, (struct slice){ json->str + 1, json->len - 2 });
}

static struct format *parse_strftime(struct parser *parser)
{
    /* A Wednesday in September, whose names are the longest. */
    static const struct tm widest = { .tm_year = 120, .tm_mon = 8, .tm_mday = 30, .tm_wday = 3 };
    char sample[FORMAT_TIME_MAX];

    expect(parser, "(");
    struct format *node = parse_string(parser);
    if (node == NULL)
        return NULL;
    node->kind = FORMAT_TIME;
    node->period = 86400 * SECOND;
    for (const char *c = node->text.bytes; (c = strchr(c, '%')) != NULL; c += 2) {
        if (c[1] == '\0' || strchr(DAY_DIRECTIVES CLOCK_DIRECTIVES, c[1]) == NULL)
            return refuse(parser,
                          "has a directive of strftime that is none of " DAY_DIRECTIVES CLOCK_DIRECTIVES);
        if (strchr(CLOCK_DIRECTIVES, c[1]) != NULL)
            node->period = SECOND;
    }
    if (strftime(sample, sizeof sample, node->text.bytes, &widest) == 0)
        return refuse(parser, "has a pattern of strftime that is empty or too long");
    expect(parser, ")");
    return node;
}

static struct format *parse_name(struct parser *parser, enum format_kind kind)
{
    skip_spaces(parser);
    struct slice name = { parser->at, strspn(parser->at, NAME_CHARACTERS) };
    if (name.length == 0)
        return refuse(parser, "lacks a name or a value");
    parser->at += name.length;
    return add_text(parser, kind, name);
}

static struct format *parse_feed(struct parser *parser)
{
    if (!accept(parser, "."))
        return add_node(parser, (struct format){ .kind = FORMAT_FEED });
    if (accept(parser, "group"))
        return add_node(parser, (struct format){ .kind = FORMAT_FEED_GROUP });
    if (accept(parser, "user_id") || accept(parser, "id"))
        return add_node(parser, (struct format){ .kind = FORMAT_FEED_ID });
    return refuse(parser, "names a part of the feed other than group and user_id");
}

static struct format *parse_path(struct parser *parser)
{
    struct format *node = parse_name(parser, FORMAT_FIELD);

    while (node != NULL && accept(parser, ".")) {
        const struct format *outer = node;

        if (outer->kind == FORMAT_FIELD && slice_is(outer->text, "time")) {
            expect(parser, "strftime");
            return parse_strftime(parser);
        }
        if ((node = parse_name(parser, FORMAT_MEMBER)) != NULL)
            node->left = outer;
    }
    return node;
}

static struct format *parse_number(struct parser *parser)
{
    struct slice text = { parser->at, strspn(parser->at + 1, G_CSET_DIGITS ".") + 1 };
    g_autoptr(GString) written = g_string_new(NULL);
    struct error ignored;
    json_auto_t *number = json_read(text, "", &ignored);

    if (number == NULL)
        return refuse(parser, "has a malformed number");
    parser->at += text.length;
    json_write(written, number);
    return add_text(parser, FORMAT_CONSTANT, slice_of(written->str));
}

static struct format *parse_or(struct parser *parser);

static struct format *parse_value(struct parser *parser)
{
    static const char *const constants[][3] = { { "true", "True", "true" },
                                                { "false", "False", "false" },
                                                { "none", "None", "" } };

    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (accept(parser, constants[i][0]) || accept(parser, constants[i][1]))
            return add_text(parser, FORMAT_CONSTANT, slice_of(constants[i][2]));
    if (accept(parser, "(")) {
        struct format *inner = parse_or(parser);

        expect(parser, ")");
        return inner;
    }
    if (*parser->at == '"' || *parser->at == '\'')
        return parse_string(parser);
    if (g_ascii_isdigit(parser->at[*parser->at == '-']))
        return parse_number(parser);
    return accept(parser, "feed") ? parse_feed(parser) : parse_path(parser);
}

static struct format *combine(struct parser *parser, enum format_kind kind, const struct format *left,
                              const struct format *right)
{
    return add_node(parser, (struct format){ .kind = kind, .left = left, .right = right });
}

static struct format *parse_comparison(struct parser *parser)
{
    struct format *left = parse_value(parser);

    if (accept(parser, "=="))
        return combine(parser, FORMAT_EQUAL, left, parse_value(parser));
    if (accept(parser, "!="))
        return combine(parser, FORMAT_NOT, combine(parser, FORMAT_EQUAL, left, parse_value(parser)), NULL);
    return left;
}

static struct format *parse_not(struct parser *parser)
{
    if (++parser->nesting > NESTING_MAX)
        return refuse(parser, "is nested too deeply");
    struct format *node = accept(parser, "not") ? combine(parser, FORMAT_NOT, parse_not(parser), NULL)
                                                : parse_comparison(parser);
    parser->nesting--;
    return node;
}

static struct format *parse_and(struct parser *parser)
{
    struct format *node = parse_not(parser);

    while (accept(parser, "and"))
        node = combine(parser, FORMAT_AND, node, parse_not(parser));
    return node;
}

static struct format *parse_or(struct parser *parser)
{
    struct format *node = parse_and(parser);

    while (accept(parser, "or"))
        node = combine(parser, FORMAT_OR, node, parse_and(parser));
    return node;
}

/* A dash just inside a tag removes the white space outside it. */
static void open_tag(struct parser *parser)
{
    parser->at += strlen("{%") + (parser->at[2] == '-');
}

static void close_tag(struct parser *parser, const char *closing)
{
    bool trims = accept(parser, "-");

    expect(parser, closing);
    if (trims)
        skip_spaces(parser);
}

static bool opens_tag(const char *at)
{
    return at[0] == '{' && (at[1] == '{' || at[1] == '%');
}

static struct format *parse_text(struct parser *parser)
{
    struct slice text = { parser->at, 0 };

    while (*parser->at != '\0' && !opens_tag(parser->at))
        parser->at++;
    text.length = parser->at - text.bytes;
    while (*parser->at != '\0' && parser->at[2] == '-' && text.length > 0 &&
           g_ascii_isspace(text.bytes[text.length - 1]))
        text.length--;
    return add_text(parser, FORMAT_TEXT, text);
}

static const struct format *parse_list(struct parser *parser, bool in_branch);

/* From just after `if` or `elif` to the end of the `endif` tag. */
static struct format *parse_if(struct parser *parser)
{
    struct format node = { .kind = FORMAT_IF, .test = parse_or(parser) };

    close_tag(parser, "%}");
    node.left = parse_list(parser, true);
    if (accept(parser, "elif")) {
        node.right = parse_if(parser);
        return add_node(parser, node);
    }
    if (accept(parser, "else")) {
        close_tag(parser, "%}");
        node.right = parse_list(parser, true);
    }
    expect(parser, "endif");
    close_tag(parser, "%}");
    return add_node(parser, node);
}

/* In a branch, stops inside the first tag that is not an `if`. */
static const struct format *parse_list(struct parser *parser, bool in_branch)
{
    const struct format *first = NULL;

    for (const struct format **end = &first; !parser->failed && *parser->at != '\0';) {
        struct format *piece = NULL;

        if (!opens_tag(parser->at)) {
            piece = parse_text(parser);
        } else if (parser->at[1] == '{') {
            open_tag(parser);
            piece = parse_or(parser);
            close_tag(parser, "}}");
        } else {
            open_tag(parser);
            if (!accept(parser, "if"))
                return in_branch ? first : refuse(parser, "has a tag that does not begin an `if`");
            piece = parse_if(parser);
        }
        if (piece != NULL) {
            *end = piece;
            end = &piece->next;
        }
    }
    return first;
}

const struct format *format_compile(struct arena *arena, const char *text, const char *path,
                                    struct error *err)
{
    struct parser parser = { .arena = arena, .text = text, .at = text, .path = path, .err = err };
    const struct format *format = parse_list(&parser, false) ?: refuse(&parser, "is empty");

    return parser.failed ? NULL : format;
}
