/* A script's options: what it declares, and what the configuration gives it. */
#include "script/script.h"

#include "base/json.h"

static const struct rule option_keys[] = { RULE_KEYS, { .name = "default" }, { 0 } };

bool options_declare(const struct script *script, GArray *rules, struct error *err)
{
    const char *name = NULL;
    json_t *declaration = NULL;

    json_object_foreach(json_object_get(script->declared, "options"), name, declaration) {
        struct path path = path_to("options", name);
        struct rule rule;

        if (!rule_read(declaration, option_keys, path.text, &rule, err))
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

bool options_accept(struct script *script, const struct rule *rules, json_t *given, const char *path,
                    struct error *err)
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
    }
    return true;
}
