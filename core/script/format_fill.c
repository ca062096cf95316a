/* Fills a compiled format in from an activity. */
#include "base/clock.h"
#include "base/json.h"
#include "base/name.h"
#include "script/format_tree.h"

#include <time.h>

struct filling {
    const struct record *activity;
    const char *feed;
    struct format_memo *memo;
};

/* JSON text, less a string's quotes. None is empty and no string. */
struct value {
    struct slice text;
    bool is_string;
};

static struct value from_json(struct slice json)
{
    if (json.length > 0 && json.bytes[0] == '"')
        return (struct value){ { json.bytes + 1, json.length - 2 }, true };
    return (struct value){ json.length == 0 || slice_is(json, "null") ? slice_of("") : json, false };
}

static struct value from_truth(bool truth)
{
    return (struct value){ slice_of(truth ? "true" : "false"), false };
}

static bool is_true(struct value value)
{
    static const char *const falsehoods[] = { "false", "0", "0.0", "[]", "{}" };

    for (size_t i = 0; !value.is_string && i < G_N_ELEMENTS(falsehoods); i++)
        if (slice_is(value.text, falsehoods[i]))
            return false;
    return value.text.length > 0;
}

/* Stream's formats also write a plain value as `actor.id` and `verb.infinitive`. */
static struct value member_of(struct value outer, struct slice name)
{
    if (!outer.is_string && outer.text.length > 0 && outer.text.bytes[0] == '{')
        return from_json(json_find_member(outer.text, name));
    return slice_is(name, "id") || slice_is(name, "infinitive") ? outer : from_json(slice_of(""));
}

/* Valid until the memo is used again. */
static struct value time_text(const struct format *node, int64_t time, struct format_memo *memo)
{
    int64_t period = time / node->period - (time % node->period < 0);

    if (memo->node != node || memo->period != period) {
        time_t seconds = period * (node->period / SECOND);
        struct tm parts;

        memo->length = strftime(memo->text, sizeof memo->text, node->text.bytes, gmtime_r(&seconds, &parts));
        memo->node = node;
        memo->period = period;
    }
    return (struct value){ { memo->text, memo->length }, true };
}

static struct value evaluate(const struct format *node, const struct filling *filling);

static bool are_equal(const struct format *node, const struct filling *filling)
{
    struct format_memo other_memo = { 0 };
    struct value left = evaluate(node->left, filling);
    struct value right =
        evaluate(node->right, &(struct filling){ filling->activity, filling->feed, &other_memo });

    return left.is_string == right.is_string && left.text.length == right.text.length &&
           memcmp(left.text.bytes, right.text.bytes, left.text.length) == 0;
}

static struct value evaluate(const struct format *node, const struct filling *filling)
{
    switch (node->kind) {
    case FORMAT_FIELD:
        return from_json(record_field(filling->activity, node->text));
    case FORMAT_MEMBER:
        return member_of(evaluate(node->left, filling), node->text);
    case FORMAT_TIME:
        return time_text(node, filling->activity->key.time, filling->memo);
    case FORMAT_FEED:
        return (struct value){ slice_of(filling->feed), true };
    case FORMAT_FEED_GROUP:
        return (struct value){ { filling->feed, strcspn(filling->feed, ":") }, true };
    case FORMAT_FEED_ID:
        return (struct value){ slice_of(feed_name_id(filling->feed)), true };
    case FORMAT_NOT:
        return from_truth(!is_true(evaluate(node->left, filling)));
    case FORMAT_EQUAL:
        return from_truth(are_equal(node, filling));
    case FORMAT_AND:
    case FORMAT_OR: {
        struct value left = evaluate(node->left, filling);

        return is_true(left) == (node->kind == FORMAT_OR) ? left : evaluate(node->right, filling);
    }
    default:
        return (struct value){ node->text, node->kind == FORMAT_STRING };
    }
}

static void print_value(GString *out, struct value value)
{
    if (!value.is_string || memchr(value.text.bytes, '\\', value.text.length) == NULL) {
        append_bytes(out, value.text.bytes, value.text.length);
        return;
    }
    g_autofree char *quoted = g_strdup_printf("\"%.*s\"", (int)value.text.length, value.text.bytes);
    json_auto_t *string = json_read_own(slice_of(quoted));
    append_text(out, json_string_value(string));
}

static void print_list(const struct format *piece, const struct filling *filling, GString *out)
{
    for (; piece != NULL; piece = piece->next) {
        if (piece->kind == FORMAT_IF)
            print_list(is_true(evaluate(piece->test, filling)) ? piece->left : piece->right, filling, out);
        else
            print_value(out, evaluate(piece, filling));
    }
}

void format_fill(const struct format *format, const struct record *activity, const char *feed,
                 struct format_memo *memo, GString *out)
{
    out->str[out->len = 0] = '\0';
    print_list(format, &(struct filling){ activity, feed, memo }, out);
    if (out->len > 0 && (g_ascii_isspace(out->str[0]) || g_ascii_isspace(out->str[out->len - 1])))
        g_string_truncate(out, strlen(g_strstrip(out->str)));
}
