#include "script/reasons.h"

#include "base/json.h"
#include "base/name.h"
#include "base/zone.h"
#include "script/bridge.h"
#include "script/script.h"
#include "script/template.h"

#define ATTEMPTS_DEFAULT 12
#define ATTRIBUTES_BYTES_MAX 8192
#define NAME_MAX_BYTES 255
#define OBJECTION_MAX 500

#define SHARED_KEYS                                                                        \
    { .name = "subject", .type = VALUE_STRING }, { .name = "text", .type = VALUE_STRING }, \
        { .name = "html", .type = VALUE_STRING },                                          \
    {                                                                                      \
        .name = "check", .type = VALUE_FUNCTION                                            \
    }

static bool check_name(const char *name, const char *path, struct error *err)
{
    return (g_str_is_ascii(name) && feed_id_valid(name) && strlen(name) <= 64) ||
           fail_field(err, path, "is not a usable name; use up to 64 ASCII letters, digits, _ and -");
}

static bool read_template(const json_t *table, const char *key, const char *path, const char **template,
                          struct error *err)
{
    const char *given = json_string_value(json_object_get(table, key));

    *template = given ?: *template;
    return given == NULL || template_check(given, path_to(path, key).text, err);
}

static bool read_templates(const json_t *table, const char *path, struct reason_method *channel,
                           struct error *err)
{
    return read_template(table, "subject", path, &channel->subject, err) &&
           read_template(table, "text", path, &channel->text, err) &&
           read_template(table, "html", path, &channel->html, err);
}

static bool read_throttle(json_t *table, const char *path, struct reason_method *channel, struct error *err)
{
    static const struct rule keys[] = {
        { .name = "max", .type = VALUE_INTEGER, .required = true, AT_LEAST(1) },
        { .name = "per", .required = true },
        { 0 },
    };
    json_t *throttle = json_given(table, "throttle");
    struct path inner = path_to(path, "throttle");

    if (!json_is_object(throttle)) {
        channel->throttles_repeats = throttle != NULL;
        channel->throttle_max = throttle != NULL;
        return read_duration(table, "throttle", path, &channel->throttle_per, err);
    }
    if (!rules_check(keys, throttle, inner.text, err))
        return false;
    channel->throttle_max = json_integer_value(json_object_get(throttle, "max"));
    return read_duration(throttle, "per", inner.text, &channel->throttle_per, err);
}

static bool read_timing(const json_t *table, const char *path, struct reason_method *channel,
                        struct error *err)
{
    const json_t *batch = json_given(table, "batch");
    const json_t *digest = json_given(table, "digest");

    channel->batch_by = json_string_value(json_object_get(table, "batch_by"));
    channel->batches =
        (batch != NULL && !json_is_false(batch)) || digest != NULL || channel->batch_by != NULL;
    if (digest != NULL && !minute_parse(json_string_value(digest), &channel->digest))
        return fail_field(err, path_to(path, "digest").text, "must be a time of day such as \"09:00\"");
    if (batch != NULL && !json_is_boolean(batch) && json_given(table, "delay") != NULL)
        return fail_field(err, path_to(path, "batch").text, "must be true or false beside `delay`");
    return read_duration(table, "delay", path, &channel->delay, err) &&
           (json_is_boolean(batch) || read_duration(table, "batch", path, &channel->delay, err));
}

static bool read_channel(struct script *script, const char *reason, json_t *table, const char *path,
                         struct reason_method *channel, struct error *err)
{
    static const char *const marks[] = { [UNLESS_SEEN] = "seen", [UNLESS_READ] = "read", NULL };
    static const struct rule keys[] = {
        SHARED_KEYS,
        { .name = "delay" },
        { .name = "unless", .type = VALUE_STRING },
        { .name = "batch" },
        { .name = "batch_by", .type = VALUE_STRING },
        { .name = "digest", .type = VALUE_STRING },
        { .name = "throttle" },
        { .name = "attempts", .type = VALUE_INTEGER, BETWEEN(1, 100) },
        { 0 },
    };
    int unless = UNLESS_NOTHING;

    if (!check_name(channel->method, path, err) || !rules_check(keys, table, path, err) ||
        !read_templates(table, path, channel, err) || !read_timing(table, path, channel, err) ||
        !read_throttle(table, path, channel, err) || !read_choice(table, "unless", marks, path, &unless, err))
        return false;
    channel->unless = unless;
    channel->subject = channel->subject ?: reason;
    channel->text = channel->text ?: channel->subject;
    channel->attempts = (int)json_integer_value(json_object_get(table, "attempts")) ?: ATTEMPTS_DEFAULT;
    if (json_given(table, "check") != NULL)
        channel->checks[1] = script_add_callback(
            script, (const char *[]){ "reasons", reason, "methods", channel->method, "check", NULL });
    return true;
}

static bool read_attributes(struct policy *policy, json_t *declared, const char *path, struct reason *reason,
                            struct error *err)
{
    static const struct rule keys[] = { RULE_KEYS, { 0 } };
    struct rule *rule = arena_new(&policy->arena, struct rule, json_object_size(declared) + 1);
    const char *name = NULL;
    json_t *declaration = NULL;

    reason->attributes = rule;
    json_object_foreach(declared, name, declaration) {
        if (!rule_read(declaration, keys, path_to(path, name).text, rule, err))
            return false;
        (rule++)->name = name;
    }
    return true;
}

static bool declare_reason(struct policy *policy, struct script *script, struct reason *reason, json_t *table,
                           struct error *err)
{
    static const struct rule keys[] = {
        SHARED_KEYS,
        { .name = "critical", .type = VALUE_BOOLEAN },
        { .name = "attributes", .type = VALUE_OBJECT },
        { .name = "methods", .type = VALUE_OBJECT },
        { 0 },
    };
    struct path path = path_to("reasons", reason->name);
    struct path methods_path = path_to(path.text, "methods");
    struct reason_method shared = { .digest = -1 };
    const char *method = NULL;
    json_t *settings = NULL;

    if (!check_name(reason->name, path.text, err) || !rules_check(keys, table, path.text, err) ||
        !read_templates(table, path.text, &shared, err) ||
        !read_attributes(policy, json_given(table, "attributes"), path_to(path.text, "attributes").text,
                         reason, err))
        return false;
    if (json_object_size(json_given(table, "methods")) == 0)
        json_object_set_new(table, "methods", json_pack("{s{}}", IN_APP));
    json_t *methods = json_object_get(table, "methods");
    if (json_object_size(methods) > METHODS_MAX)
        return fail_field(err, methods_path.text, "may have at most %d methods", METHODS_MAX);
    if (json_given(table, "check") != NULL)
        shared.checks[0] =
            script_add_callback(script, (const char *[]){ "reasons", reason->name, "check", NULL });
    struct reason_method *channels =
        arena_new(&policy->arena, struct reason_method, json_object_size(methods));
    reason->critical = json_is_true(json_object_get(table, "critical"));
    reason->channels = channels;
    json_object_foreach(methods, method, settings) {
        struct reason_method *channel = &channels[reason->channel_count++];

        *channel = shared;
        channel->method = method;
        if (!read_channel(script, reason->name, settings, path_to(methods_path.text, method).text, channel,
                          err))
            return false;
    }
    return true;
}

/* A later script replaces an earlier one's, which is how an operator changes a shipped reason. */
bool reasons_declare(struct policy *policy, struct script *script, struct error *err)
{
    const char *name = NULL;
    json_t *table = NULL;

    json_object_foreach(json_object_get(script->declared, "reasons"), name, table) {
        struct reason *reason = arena_new(&policy->arena, struct reason, 1);

        reason->name = name;
        if (!declare_reason(policy, script, reason, table, err))
            return false;
        g_hash_table_replace(policy->reasons, (void *)name, reason);
    }
    return true;
}

const struct reason *policy_reason(const struct policy *policy, const char *name)
{
    return g_hash_table_lookup(policy->reasons, name);
}

json_t *policy_reason_names(const struct policy *policy)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(policy->reasons), (GCompareFunc)strcmp);
    json_t *array = json_array();

    for (const GList *name = names; name != NULL; name = name->next)
        json_array_append_new(array, json_string(name->data));
    return array;
}

const struct reason_method *reason_find_method(const struct reason *reason, const char *method)
{
    for (size_t i = 0; reason != NULL && i < reason->channel_count; i++)
        if (strcmp(reason->channels[i].method, method) == 0)
            return &reason->channels[i];
    return NULL;
}

static bool refuse_reason(const struct policy *policy, const char *name, struct error *err)
{
    json_auto_t *known = policy_reason_names(policy);
    g_autoptr(GString) text = g_string_new(NULL);

    json_write(text, known);
    return fail_field(err, "reason", "is \"%.64s\", which no script declares; the known ones are %s", name,
                      text->str);
}

static bool check_length(const char *field, const char *text, struct error *err)
{
    return text == NULL || (*text != '\0' && strlen(text) <= NAME_MAX_BYTES) ||
           fail_field(err, field, "must have 1 to %d bytes", NAME_MAX_BYTES);
}

bool policy_accepts_notice(const struct policy *policy, const struct notice_terms *notice,
                           const json_t *attributes, const char *field, struct error *err)
{
    const struct reason *reason = policy_reason(policy, notice->reason);

    if (reason == NULL)
        return refuse_reason(policy, notice->reason, err);
    if ((notice->user == NULL) == (notice->followers == NULL))
        return fail_field(err, "user_id", "is required, or else followers, but not both");
    if (notice->method != NULL && reason_find_method(reason, notice->method) == NULL)
        return fail_field(err, "delivery_method", "is \"%.64s\", which is not among the methods of \"%s\"",
                          notice->method, reason->name);
    if (notice->attributes.length > ATTRIBUTES_BYTES_MAX)
        return fail_field(err, field, "has %zu bytes, and the limit is %d", notice->attributes.length,
                          ATTRIBUTES_BYTES_MAX);
    for (const struct rule *rule = reason->attributes; rule->name != NULL; rule++)
        if (!rule_check(rule, json_given(attributes, rule->name), path_to(field, rule->name).text, err))
            return false;
    return check_length("user_id", notice->user, err) && check_length("from_user_id", notice->sender, err) &&
           check_length("key", notice->key, err);
}

static void push_row(lua_State *lua, const void *row)
{
    bridge_push(lua, row);
}

bool policy_check_notification(struct policy *policy, const struct reason_method *channel, const json_t *row,
                               char **objection, struct error *err)
{
    *objection = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(channel->checks) && *objection == NULL; i++) {
        json_auto_t *answer = channel->checks[i] != NULL
                                  ? callback_call(policy, channel->checks[i], push_row, row, err)
                                  : json_null();

        if (answer == NULL)
            return false;
        if (!json_is_null(answer) && !json_is_boolean(answer) && !json_is_string(answer))
            return fail(err, ERROR_INTERNAL, "it must be true, false, nil, or a string that says why not") ||
                   callback_blame(channel->checks[i], err);
        if (json_is_false(answer) || json_is_string(answer))
            *objection = g_utf8_make_valid(json_string_value(answer) ?: "cancelled by its check",
                                           json_string_length(answer) > OBJECTION_MAX ? OBJECTION_MAX : -1);
    }
    return true;
}
