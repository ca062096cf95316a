#include "script/types.h"

#include "base/json.h"
#include "script/script.h"
#include "script/view.h"

#define EVERY_VERB "*"

static const struct rule type_keys[] = {
    { .name = "fields", .type = VALUE_OBJECT },
    { .name = "open", .type = VALUE_BOOLEAN },
    { 0 },
};

static const struct rule field_keys[] = {
    RULE_KEYS,
    { .name = "private", .type = VALUE_BOOLEAN },
    { .name = "compute", .type = VALUE_FUNCTION },
    { 0 },
};

const struct field *type_field(const struct activity_type *type, struct slice name)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (slice_is(name, type->fields[i].name))
            return &type->fields[i];
    return NULL;
}

bool type_check(const struct activity_type *type, const json_t *activity, struct error *err)
{
    for (const struct field *field = type->fields; field < type->fields + type->field_count; field++) {
        const json_t *value = json_object_get(activity, field->name);

        /* A built-in field that was left out is stored as "". */
        if (json_is_string(value) && json_string_length(value) == 0 &&
            record_field_is_builtin(slice_of(field->name)))
            value = NULL;
        if (!rule_check(field->rule, value, field->name, err))
            return false;
    }
    return true;
}

/* Whether the field would meet one of its name in any verb's type. */
static bool is_declared(const struct policy *policy, const char *verb, const char *name)
{
    GHashTableIter types;
    void *other = NULL;
    void *type = NULL;

    for (g_hash_table_iter_init(&types, policy->types); g_hash_table_iter_next(&types, &other, &type);)
        if ((strcmp(verb, other) == 0 || strcmp(verb, EVERY_VERB) == 0 || strcmp(other, EVERY_VERB) == 0) &&
            type_field(type, slice_of(name)) != NULL)
            return true;
    return false;
}

/* Returns the room, which the caller fills and counts. */
static struct field *make_room(struct policy *policy, struct activity_type *type, size_t extra)
{
    struct field *fields = arena_new(&policy->arena, struct field, type->field_count + extra);

    for (size_t i = 0; i < type->field_count; i++)
        fields[i] = type->fields[i];
    type->fields = fields;
    return fields + type->field_count;
}

static bool read_field(struct policy *policy, struct script *script, const char *verb, json_t *declaration,
                       struct field *field, struct error *err)
{
    struct path path = path_to(path_to(path_to("types", verb).text, "fields").text, field->name);
    struct rule *rule = arena_new(&policy->arena, struct rule, 1);

    if (!rule_read(declaration, field_keys, path.text, rule, err))
        return false;
    field->rule = rule;
    field->required = rule->required;
    field->is_private = json_is_true(json_object_get(declaration, "private"));
    field->computed = json_given(declaration, "compute") != NULL;
    if (is_declared(policy, verb, field->name))
        return fail_field(err, path.text, "is declared twice, counting other scripts and \"*\"; keep one");
    if (record_field_is_builtin(slice_of(field->name)) && (field->is_private || field->computed))
        return fail_field(err, path.text, "is a built-in field, which cannot be private or computed");
    if (field->required && field->computed)
        return fail_field(err, path.text, "is required, so it would never be computed");
    if (field->computed) {
        field->compute = script_add_callback(
            script, (const char *[]){ "types", verb, "fields", field->name, "compute", NULL });
        field->compute->answer_depth = JSON_DEPTH_MAX - 1;
    }
    return true;
}

static bool declare_type(struct policy *policy, struct script *script, const char *verb, json_t *declaration,
                         struct error *err)
{
    struct activity_type *type = g_hash_table_lookup(policy->types, verb);
    const char *name = NULL;
    json_t *member = NULL;

    if (!rules_check(type_keys, declaration, path_to("types", verb).text, err))
        return false;
    if (type == NULL) {
        type = arena_new(&policy->arena, struct activity_type, 1);
        g_hash_table_insert(policy->types, (void *)verb, type);
    }
    type->open |= json_is_true(json_object_get(declaration, "open"));

    json_t *fields = json_object_get(declaration, "fields");
    struct field *field = make_room(policy, type, json_object_size(fields));
    json_object_foreach(fields, name, member) {
        field->name = name;
        if (!read_field(policy, script, verb, member, field++, err))
            return false;
        type->field_count++;
    }
    return true;
}

bool types_declare(struct policy *policy, struct script *script, struct error *err)
{
    const char *verb = NULL;
    json_t *declaration = NULL;

    json_object_foreach(json_object_get(script->declared, "types"), verb, declaration)
        if (!declare_type(policy, script, verb, declaration, err))
            return false;
    return true;
}

void types_finish(struct policy *policy)
{
    struct activity_type *common = g_hash_table_lookup(policy->types, EVERY_VERB);
    GHashTableIter types;
    void *each = NULL;

    if (common == NULL)
        return;
    for (g_hash_table_iter_init(&types, policy->types); g_hash_table_iter_next(&types, NULL, &each);) {
        struct activity_type *type = each;

        if (type == common)
            continue;
        memcpy(make_room(policy, type, common->field_count), common->fields,
               common->field_count * sizeof *common->fields);
        type->field_count += common->field_count;
        type->open |= common->open;
    }
    common->open = true;
}

bool policy_has_types(const struct policy *policy)
{
    return g_hash_table_size(policy->types) > 0;
}

const struct activity_type *policy_type(const struct policy *policy, const char *verb)
{
    return g_hash_table_lookup(policy->types, verb) ?: g_hash_table_lookup(policy->types, EVERY_VERB);
}

static void push_activity(lua_State *lua, const void *activity)
{
    view_push_activity(lua, activity, NULL);
}

json_t *policy_compute(struct policy *policy, const struct field *field, const struct record *activity,
                       struct error *err)
{
    json_auto_t *answer = callback_call(policy, field->compute, push_activity, activity, err);

    if (answer == NULL)
        return NULL;

    json_auto_t *value = rule_adapt(field->rule, answer);
    if (rule_check(field->rule, value, field->name, err))
        return json_incref(value);
    callback_blame(field->compute, err);
    return NULL;
}
