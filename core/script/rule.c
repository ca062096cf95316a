#include "script/rule.h"

#include "base/clock.h"
#include "base/json.h"
#include "script/bridge.h"

#include <math.h>

static const char *const type_names[] = { "any",     "string", "number", "integer",
                                          "boolean", "array",  "object", NULL };

static const char *const type_phrases[] = { "plain data",    "a string", "a number",  "an integer",
                                            "true or false", "an array", "an object", "a function" };

struct path path_to(const char *outer, const char *key)
{
    struct path path;

    g_snprintf(path.text, sizeof path.text, "%s%s%s", outer, outer[0] != '\0' ? "." : "", key);
    return path;
}

struct path path_to_item(const char *outer, size_t index)
{
    struct path path;

    g_snprintf(path.text, sizeof path.text, "%s[%zu]", outer, index + 1);
    return path;
}

bool fail_unknown(struct error *err, const char *path, const char *complaint, const char *word,
                  const char *const *known)
{
    const char *nearest = nearest_word(word, known);
    g_autofree char *all = g_strjoinv(", ", (char **)known);

    if (nearest != NULL)
        return fail_field(err, path, "%s; did you mean \"%s\"?", complaint, nearest);
    if (known[0] == NULL)
        return fail_field(err, path, "%s; there are none to choose from", complaint);
    return fail_field(err, path, "%s; choose from %s", complaint, all);
}

static bool is_whole(const json_t *value)
{
    double real = json_real_value(value);

    return json_is_integer(value) || (json_is_real(value) && real == floor(real) && fabs(real) < 0x1p63);
}

static bool has_type(const json_t *value, enum value_type type)
{
    if (bridge_is_function(value))
        return type == VALUE_FUNCTION;
    switch (type) {
    case VALUE_STRING:
        return json_is_string(value);
    case VALUE_NUMBER:
        return json_is_number(value);
    case VALUE_INTEGER:
        return is_whole(value);
    case VALUE_BOOLEAN:
        return json_is_boolean(value);
    case VALUE_ARRAY:
        return json_is_array(value);
    case VALUE_OBJECT:
        return json_is_object(value);
    default:
        return type == VALUE_ANY;
    }
}

static bool check_one_of(const json_t *choices, const json_t *value, const char *path, struct error *err)
{
    size_t index = 0;
    json_t *choice = NULL;

    json_array_foreach(choices, index, choice)
        if (json_equal(choice, value) || (json_is_number(choice) && json_is_number(value) &&
                                          json_number_value(choice) == json_number_value(value)))
            return true;

    g_autoptr(GString) listed = g_string_new(NULL);
    json_write(listed, choices);
    return fail_field(err, path, "must be one of %s", listed->str);
}

bool rule_check(const struct rule *rule, const json_t *value, const char *path, struct error *err)
{
    if (value == NULL || json_is_null(value))
        return !rule->required || fail_field(err, path, "is required");
    if (!has_type(value, rule->type))
        return fail_field(err, path, "must be %s", type_phrases[rule->type]);
    if (rule->has_min && json_number_value(value) < rule->min)
        return fail_field(err, path, "must be at least %.15g", rule->min);
    if (rule->has_max && json_number_value(value) > rule->max)
        return fail_field(err, path, "must be at most %.15g", rule->max);
    if (rule->max_length > 0 && json_array_size(value) > rule->max_length)
        return fail_field(err, path, "must have at most %zu items", rule->max_length);
    if (rule->max_length > 0 && json_is_string(value) &&
        (size_t)g_utf8_strlen(json_string_value(value), -1) > rule->max_length)
        return fail_field(err, path, "must have at most %zu characters", rule->max_length);
    return rule->one_of == NULL || check_one_of(rule->one_of, value, path, err);
}

json_t *rule_adapt(const struct rule *rule, json_t *value)
{
    if (rule->type == VALUE_INTEGER && json_is_real(value) && is_whole(value))
        return json_integer((json_int_t)json_real_value(value));
    if (rule->type == VALUE_ARRAY && json_is_object(value) && json_object_size(value) == 0)
        return json_array();
    return json_incref(value);
}

static bool check_known(const struct rule *rules, const char *key, const char *path, struct error *err)
{
    size_t count = 0;

    for (; rules[count].name != NULL; count++)
        if (strcmp(rules[count].name, key) == 0)
            return true;

    g_autofree const char **known = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        known[i] = rules[i].name;
    return fail_unknown(err, path_to(path, key).text, "is an unknown key", key, known);
}

bool rules_check(const struct rule *rules, json_t *table, const char *path, struct error *err)
{
    const char *key = NULL;
    json_t *value = NULL;

    if (!json_is_object(table))
        return fail_field(err, path[0] != '\0' ? path : "the returned value",
                          "must be a table of named keys");
    json_object_foreach(table, key, value)
        if (!check_known(rules, key, path, err))
            return false;
    for (const struct rule *rule = rules; rule->name != NULL; rule++) {
        if (json_given(table, rule->name) != NULL)
            json_object_set_new(table, rule->name, rule_adapt(rule, json_object_get(table, rule->name)));
        else if (!rule->required)
            continue;
        if (!rule_check(rule, json_object_get(table, rule->name), path_to(path, rule->name).text, err))
            return false;
    }
    return true;
}

bool rule_read(json_t *declaration, const struct rule *keys, const char *path, struct rule *rule,
               struct error *err)
{
    int type = VALUE_ANY;

    if (!rules_check(keys, declaration, path, err) ||
        !read_choice(declaration, "type", type_names, path, &type, err))
        return false;

    const json_t *min = json_given(declaration, "min");
    const json_t *max = json_given(declaration, "max");
    const json_t *one_of = json_given(declaration, "one_of");
    *rule = (struct rule){
        .type = type,
        .required = json_is_true(json_object_get(declaration, "required")),
        .has_min = min != NULL,
        .has_max = max != NULL,
        .min = json_number_value(min),
        .max = json_number_value(max),
        .max_length = json_integer_value(json_object_get(declaration, "max_length")),
    };
    if ((min != NULL || max != NULL) && type != VALUE_NUMBER && type != VALUE_INTEGER)
        return fail_field(err, path, "has min or max, so its type must be \"number\" or \"integer\"");
    if (min != NULL && max != NULL && rule->min > rule->max)
        return fail_field(err, path, "has a min above its max");
    if (rule->max_length > 0 && type != VALUE_STRING && type != VALUE_ARRAY)
        return fail_field(err, path, "has max_length, so its type must be \"string\" or \"array\"");
    for (size_t i = 0; i < json_array_size(one_of); i++)
        if (!rule_check(rule, json_array_get(one_of, i), path_to_item(path_to(path, "one_of").text, i).text,
                        err))
            return false;
    rule->one_of = one_of;
    return true;
}

bool read_choice(const json_t *table, const char *key, const char *const *words, const char *path,
                 int *chosen, struct error *err)
{
    const char *word = json_string_value(json_object_get(table, key));

    if (word == NULL)
        return true;
    for (*chosen = 0; words[*chosen] != NULL; ++*chosen)
        if (strcmp(words[*chosen], word) == 0)
            return true;
    return fail_unknown(err, path_to(path, key).text, "has an unknown value", word, words);
}

bool read_duration(const json_t *table, const char *key, const char *path, int64_t *duration,
                   struct error *err)
{
    const json_t *value = json_given(table, key);

    if (value == NULL ||
        (json_is_string(value) && duration_parse(json_string_value(value), duration) && *duration > 0))
        return true;
    return fail_field(err, path_to(path, key).text,
                      "must be a duration above zero, such as \"50ms\", \"10s\", \"5m\", \"2h\" or \"30d\"");
}
