/* What a value must be like. One check serves settings, options, hooks' answers and activities' fields.
 *
 * Errors are those of fail_field, with the value's dotted path as the field. They never quote the value,
 * which may be a secret. */
#pragma once

#include "base/error.h"

#include <jansson.h>

enum value_type {
    VALUE_ANY,
    VALUE_STRING,
    VALUE_NUMBER,
    VALUE_INTEGER,
    VALUE_BOOLEAN,
    VALUE_ARRAY,
    VALUE_OBJECT,
    VALUE_FUNCTION, /* not one that scripts can declare */
};

struct rule {
    const char *name; /* a list of rules ends with a NULL one */
    enum value_type type;
    bool required;
    bool has_min;
    bool has_max;
    double min;
    double max;
    size_t max_length;    /* characters or items; 0 for no limit */
    const json_t *one_of; /* borrowed */
};

#define AT_LEAST(least) .has_min = true, .min = (least)
#define BETWEEN(least, most) AT_LEAST(least), .has_max = true, .max = (most)

/* The keys that declarations of options and of fields share. */
#define RULE_KEYS                                                                            \
    { .name = "type", .type = VALUE_STRING }, { .name = "required", .type = VALUE_BOOLEAN }, \
        { .name = "min", .type = VALUE_NUMBER }, { .name = "max", .type = VALUE_NUMBER },    \
        { .name = "max_length", .type = VALUE_INTEGER, AT_LEAST(1) },                        \
        { .name = "one_of", .type = VALUE_ARRAY },                                           \
    {                                                                                        \
        .name = "doc", .type = VALUE_STRING                                                  \
    }

/* A path by value, so that one can be built in an argument: `path_to(outer, "key").text`. */
struct path {
    char text[160];
};

struct path path_to(const char *outer, const char *key);
struct path path_to_item(const char *outer, size_t index);

/* `value` is NULL if it is missing. */
bool rule_check(const struct rule *rule, const json_t *value, const char *path, struct error *err);

/* Lua does not tell 3.0 from 3, or an empty list from an empty object. Returns a new reference to the value
 * in the form that the rule wants. */
json_t *rule_adapt(const struct rule *rule, json_t *value);

/* Checks a table that came from Lua, adapting its members. A key with no rule is an error. */
bool rules_check(const struct rule *rules, json_t *table, const char *path, struct error *err);

/* Reads a declaration that may have `keys`, which start with RULE_KEYS. The rule borrows from it. */
bool rule_read(json_t *declaration, const struct rule *keys, const char *path, struct rule *rule,
               struct error *err);

/* Finds the string at `key` among `words`. If the key is missing, `chosen` is left alone. */
bool read_choice(const json_t *table, const char *key, const char *const *words, const char *path,
                 int *chosen, struct error *err);

/* Reads a positive duration such as "10m". If the key is missing, `duration` is left alone. */
bool read_duration(const json_t *table, const char *key, const char *path, int64_t *duration,
                   struct error *err);

/* Fails with "<path> <complaint>", and then the word nearest to `word`, or all of them if none is near. */
bool fail_unknown(struct error *err, const char *path, const char *complaint, const char *word,
                  const char *const *known);
