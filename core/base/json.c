#include "base/json.h"

#include <stdlib.h>

bool json_nests_within(json_t *value, int depth)
{
    const char *name = NULL;
    size_t index = 0;
    json_t *child = NULL;

    if (depth == 0)
        return !json_is_object(value) && !json_is_array(value);
    json_object_foreach(value, name, child)
        if (!json_nests_within(child, depth - 1))
            return false;
    json_array_foreach(value, index, child)
        if (!json_nests_within(child, depth - 1))
            return false;
    return true;
}

json_t *json_read(struct slice text, const char *field, struct error *err)
{
    static const char bom[] = "\xef\xbb\xbf";
    size_t skip = text.length >= strlen(bom) && memcmp(text.bytes, bom, strlen(bom)) == 0 ? strlen(bom) : 0;
    json_error_t problem;
    json_t *value =
        json_loadb(text.bytes + skip, text.length - skip, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);

    if (value == NULL && json_error_code(&problem) == json_error_null_character) {
        fail_field(err, field, "may not hold \\u0000, at line %d, column %d", problem.line, problem.column);
    } else if (value == NULL) {
        fail_field(err, field, "is not valid JSON: %s, at line %d, column %d", problem.text, problem.line,
                   problem.column);
    } else if (!json_nests_within(value, JSON_DEPTH_MAX)) {
        fail_field(err, field, "nests more than %d levels deep", JSON_DEPTH_MAX);
        json_decref(g_steal_pointer(&value));
    }
    return value;
}

json_t *json_read_own(struct slice text)
{
    return json_loadb(text.bytes, text.length, JSON_DECODE_ANY, NULL);
}

json_t *json_given(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);

    return json_is_null(value) ? NULL : value;
}

static bool needs_escape(char c)
{
    return (unsigned char)c < ' ' || c == '"' || c == '\\';
}

void json_write_string(GString *out, struct slice text)
{
    static const char escaped[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    size_t plain = 0;

    append_text(out, "\"");
    for (size_t i = 0; i < text.length; i++) {
        if (!needs_escape(text.bytes[i]))
            continue;
        const char *known = memchr(escaped, text.bytes[i], strlen(escaped));
        append_bytes(out, text.bytes + plain, i - plain);
        if (known != NULL)
            append_bytes(out, (char[]){ '\\', letters[known - escaped] }, 2);
        else
            g_string_append_printf(out, "\\u%04x", text.bytes[i]);
        plain = i + 1;
    }
    append_bytes(out, text.bytes + plain, text.length - plain);
    append_text(out, "\"");
}

/* The fewest digits that read back as the same number. */
static void write_real(GString *out, double value)
{
    static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], value), NULL) == value)
            break;
    append_text(out, text);
    if (strpbrk(text, ".e") == NULL)
        append_text(out, ".0");
}

static void write_value(GString *out, const json_t *value, bool sorted);

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void write_object(GString *out, const json_t *object, bool sorted)
{
    g_autofree const char **names = g_new(const char *, json_object_size(object) + 1);
    size_t count = 0;
    const char *name = NULL;
    json_t *member = NULL;

    json_object_foreach((json_t *)object, name, member)
        names[count++] = name;
    if (sorted)
        qsort(names, count, sizeof *names, compare_names);
    append_text(out, "{");
    for (size_t i = 0; i < count; i++) {
        append_bytes(out, ",", i > 0);
        json_write_string(out, slice_of(names[i]));
        append_text(out, ":");
        write_value(out, json_object_iter_value(json_object_key_to_iter(names[i])), sorted);
    }
    append_text(out, "}");
}

static void write_value(GString *out, const json_t *value, bool sorted)
{
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        write_object(out, value, sorted);
        break;
    case JSON_ARRAY:
        append_text(out, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            append_bytes(out, ",", i > 0);
            write_value(out, json_array_get(value, i), sorted);
        }
        append_text(out, "]");
        break;
    case JSON_STRING:
        json_write_string(out, (struct slice){ json_string_value(value), json_string_length(value) });
        break;
    case JSON_INTEGER:
        append_integer(out, json_integer_value(value));
        break;
    case JSON_REAL:
        write_real(out, json_real_value(value));
        break;
    case JSON_TRUE:
        append_text(out, "true");
        break;
    case JSON_FALSE:
        append_text(out, "false");
        break;
    case JSON_NULL:
        append_text(out, "null");
        break;
    }
}

void json_write(GString *out, const json_t *value)
{
    write_value(out, value, false);
}

void json_write_sorted(GString *out, const json_t *value)
{
    write_value(out, value, true);
}

void json_write_texts(GString *out, const char *const *texts, size_t count)
{
    append_text(out, "[");
    for (size_t i = 0; i < count; i++) {
        append_bytes(out, ",", i > 0);
        json_write_string(out, slice_of(texts[i]));
    }
    append_text(out, "]");
}

/* From an opening quote to just past its closing one. */
static const char *skip_string(const char *quote, const char *end)
{
    for (;;) {
        size_t slashes = 0;

        quote = memchr(quote + 1, '"', end - quote - 1);
        while (*(quote - 1 - slashes) == '\\')
            slashes++;
        if (slashes % 2 == 0)
            return quote + 1;
    }
}

static const char *skip_value(const char *at, const char *end)
{
    int depth = 0;

    while (depth > 0 || (*at != ',' && *at != '}')) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at = *at == '"' ? skip_string(at, end) : at + 1;
    }
    return at;
}

bool json_next_member(struct slice object, struct json_member *member)
{
    if (object.length <= strlen("{}"))
        return false;
    const char *end = object.bytes + object.length;
    const char *before =
        member->value.bytes != NULL ? member->value.bytes + member->value.length : object.bytes;
    if (*before == '}')
        return false;
    const char *value = skip_string(before + 1, end) + 1;
    member->name = (struct slice){ before + 2, value - before - 4 };
    member->value = (struct slice){ value, skip_value(value, end) - value };
    return true;
}

void json_write_member(GString *out, const struct json_member *member)
{
    const char *quote = member->name.bytes - 1;

    append_bytes(out, quote, member->value.bytes + member->value.length - quote);
}

static struct slice find_escaped(struct slice object, struct slice name)
{
    for (struct json_member member = { 0 }; json_next_member(object, &member);)
        if (member.name.length == name.length && memcmp(member.name.bytes, name.bytes, name.length) == 0)
            return member.value;
    return (struct slice){ 0 };
}

typedef char sixteen_bytes __attribute__((vector_size(16)));

static bool is_name_at(const char *quote, struct slice name)
{
    return quote[1] == name.bytes[0] && quote[0] == '"' && quote[name.length + 1] == '"' &&
           quote[name.length + 2] == ':' && memcmp(quote + 1, name.bytes, name.length) == 0;
}

/* The first `"name":`. It tests sixteen places at once for the first letter and the colon, which on text this
 * short is several times quicker than memmem. */
static const char *search_name(struct slice text, struct slice name)
{
    size_t at = 0;
    size_t span = name.length + 3;

    for (; at + span - 1 + sizeof(sixteen_bytes) <= text.length; at += sizeof(sixteen_bytes)) {
        sixteen_bytes letters;
        sixteen_bytes colons;
        uint64_t halves[2];

        memcpy(&letters, text.bytes + at + 1, sizeof letters);
        memcpy(&colons, text.bytes + at + span - 1, sizeof colons);
        sixteen_bytes hits = (letters == name.bytes[0]) & (colons == ':');
        memcpy(halves, &hits, sizeof halves);
        for (size_t half = 0; (halves[0] | halves[1]) != 0 && half < 2; half++) {
            for (uint64_t left = GUINT64_FROM_LE(halves[half]) & UINT64_C(0x0101010101010101); left != 0;
                 left &= left - 1) {
                const char *quote = text.bytes + at + 8 * half + __builtin_ctzll(left) / 8;

                if (is_name_at(quote, name))
                    return quote;
            }
        }
    }
    for (; at + span <= text.length; at++)
        if (is_name_at(text.bytes + at, name))
            return text.bytes + at;
    return NULL;
}

/* Searching is quicker than stepping through the members. The first match settles the matter if it is a whole
 * name and nothing before it opens another object. */
static struct slice find_plain(struct slice object, struct slice name)
{
    if (name.length == 0 || !g_ascii_isalpha(name.bytes[0]))
        return find_escaped(object, name);
    const char *match = search_name(object, name);
    if (match == NULL)
        return (struct slice){ 0 };
    if (match[-1] == '\\' || memchr(object.bytes + 1, '{', match - object.bytes - 1) != NULL)
        return find_escaped(object, name);
    const char *value = match + name.length + 3;
    return (struct slice){ value, skip_value(value, object.bytes + object.length) - value };
}

struct slice json_find_member(struct slice object, struct slice name)
{
    if (object.length == 0)
        return object;
    for (size_t i = 0; i < name.length; i++) {
        if (needs_escape(name.bytes[i])) {
            g_autoptr(GString) quoted = g_string_new(NULL);

            json_write_string(quoted, name);
            return find_escaped(object, (struct slice){ quoted->str + 1, quoted->len - 2 });
        }
    }
    return find_plain(object, name);
}
