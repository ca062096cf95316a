/* A script's options: what it declares, and what the configuration gives it. */
#include "script/script.h"

#include "base/json.h"
#include "script/settings.h"

static const struct rule option_keys[] = {
    RULE_KEYS, { .name = "default" }, { .name = "format", .type = VALUE_STRING }, { 0 }
};

enum { NO_FORMAT = -1, FORMAT_GROUP, FORMAT_DURATION };

static bool read_format(const json_t *declaration, const char *path, int *format, struct error *err)
{
    static const char *const formats[] = { "group", "duration", NULL };

    *format = NO_FORMAT;
    return read_choice(declaration, "format", formats, path, format, err);
}

/* A script would otherwise find these mistakes only by failing a write. */
static bool check_format(const struct config *config, const struct script *script, const char *name,
                         const char *path, struct error *err)
{
    const json_t *declaration = json_object_get(json_object_get(script->declared, "options"), name);
    const char *text = json_string_value(json_object_get(script->options, name)) ?: "";
    int64_t duration = 0;
    int format = NO_FORMAT;

    read_format(declaration, path, &format, err);
    if (format == FORMAT_DURATION)
        return read_duration(script->options, name, path, &duration, err);
    if (format == FORMAT_GROUP && !g_strv_contains(config_group_names(config), text))
        return fail_field(err, path_to(path, name).text,
                          "needs the feed group \"%.64s\"; add %.64s = { ... } to `feeds`, or name another",
                          text, text);
    return true;
}

bool options_declare(const struct script *script, GArray *rules, struct error *err)
{
    const char *name = NULL;
    json_t *declaration = NULL;

    json_object_foreach(json_object_get(script->declared, "options"), name, declaration) {
        struct path path = path_to("options", name);
        struct rule rule;
        int format = NO_FORMAT;

        if (!rule_read(declaration, option_keys, path.text, &rule, err) ||
            !read_format(declaration, path.text, &format, err))
            return false;
        rule.name = name;
        g_array_append_val(rules, rule);
        if (json_given(declaration, "default") == NULL)
            continue;
        if (rule.required)
            return fail_field(err, path.text, "cannot both be required and have a default");

        json_t *fallback = rule_adapt(&rule, json_object_get(declaration, "default"));
        json_object_set_new(declaration, "default", fallback);
        if (!rule_check(&rule, fallback, path_to(path.text, "default").text, err))
            return false;
    }
    return true;
}

bool options_accept(const struct config *config, struct script *script, const struct rule *rules,
                    json_t *given, const char *path, struct error *err)
{
    const json_t *declarations = json_object_get(script->declared, "options");

    if (!rules_check(rules, given, path, err))
        return false;
    script->options = json_object();
    script->shown_options = json_object();
    for (const struct rule *rule = rules; rule->name != NULL; rule++) {
        json_t *fallback = json_given(json_object_get(declarations, rule->name), "default");
        json_t *value = json_given(given, rule->name) ?: fallback;

        if (value == NULL)
            continue;
        bool harmless = json_is_number(value) || json_is_boolean(value) || rule->one_of != NULL;
        json_object_set(script->options, rule->name, value);
        json_object_set_new(script->shown_options, rule->name,
                            harmless ? json_deep_copy(value) : json_string("(hidden)"));
        if (!check_format(config, script, rule->name, path, err))
            return false;
    }
    return true;
}
