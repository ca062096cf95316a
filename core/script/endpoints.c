/* Endpoints: functions that turn a page into another format. */
#include "script/script.h"

#include "base/json.h"
#include "base/name.h"
#include "script/bridge.h"

struct endpoint {
    struct callback *render;
    struct callback *ask_public; /* or NULL */
    bool is_public;
};

static bool read_endpoint(struct script *script, const char *name, json_t *declaration,
                          struct endpoint *endpoint, struct error *err)
{
    const json_t *public = json_given(declaration, "public");
    const struct rule keys[] = {
        { .name = "render", .type = VALUE_FUNCTION, .required = true },
        { .name = "public", .type = bridge_is_function(public) ? VALUE_FUNCTION : VALUE_BOOLEAN },
        { 0 },
    };

    if (bridge_is_function(declaration)) {
        endpoint->render = script_add_callback(script, (const char *[]){ "endpoints", name, NULL });
        return true;
    }
    if (!rules_check(keys, declaration, path_to("endpoints", name).text, err))
        return false;
    endpoint->render = script_add_callback(script, (const char *[]){ "endpoints", name, "render", NULL });
    endpoint->is_public = json_is_true(public);
    if (bridge_is_function(public))
        endpoint->ask_public =
            script_add_callback(script, (const char *[]){ "endpoints", name, "public", NULL });
    return true;
}

bool endpoints_declare(struct policy *policy, struct script *script, struct error *err)
{
    const char *name = NULL;
    json_t *declaration = NULL;

    json_object_foreach(json_object_get(script->declared, "endpoints"), name, declaration) {
        const struct endpoint *taken = g_hash_table_lookup(policy->endpoints, name);
        struct endpoint *endpoint = arena_new(&policy->arena, struct endpoint, 1);
        struct path path = path_to("endpoints", name);

        if (!g_str_is_ascii(name) || !feed_id_valid(name))
            return fail_field(err, path.text,
                              "is not an endpoint's name; use ASCII letters, digits, _ and -");
        if (taken != NULL)
            return fail_field(err, path.text, "is already declared by %s",
                              taken->render->script->source->label);
        if (!read_endpoint(script, name, declaration, endpoint, err))
            return false;
        g_hash_table_insert(policy->endpoints, (void *)name, endpoint);
    }
    return true;
}

bool endpoints_finish(struct policy *policy, struct error *err)
{
    static const struct rule yes_or_no = { .type = VALUE_BOOLEAN };
    GHashTableIter endpoints;
    void *each = NULL;

    g_hash_table_iter_init(&endpoints, policy->endpoints);
    while (g_hash_table_iter_next(&endpoints, NULL, &each)) {
        struct endpoint *endpoint = each;

        if (endpoint->ask_public == NULL)
            continue;

        json_auto_t *answer = callback_call(policy, endpoint->ask_public, NULL, NULL, err);
        if (answer == NULL)
            return false;
        if (!rule_check(&yes_or_no, answer, "it", err))
            return callback_blame(endpoint->ask_public, err);
        endpoint->is_public = json_is_true(answer);
    }
    return true;
}

bool policy_has_endpoint(const struct policy *policy, const char *name)
{
    return g_hash_table_contains(policy->endpoints, name);
}

bool policy_endpoint_is_public(const struct policy *policy, const char *name)
{
    const struct endpoint *endpoint = g_hash_table_lookup(policy->endpoints, name);

    return endpoint != NULL && endpoint->is_public;
}

static void push_request(lua_State *lua, const void *request)
{
    bridge_push(lua, request);
}

static bool read_content_type(const char *text, char content_type[CONTENT_TYPE_SIZE], struct error *err)
{
    bool printable = true;

    for (const char *c = text; *c != '\0'; c++)
        printable &= g_ascii_isprint(*c);
    if (!printable || strchr(text, '/') == NULL)
        return fail_field(err, "content_type", "must be a media type in ASCII, such as \"text/plain\"");
    g_strlcpy(content_type, text, CONTENT_TYPE_SIZE);
    return true;
}

bool policy_endpoint(struct policy *policy, const char *name, const json_t *request, GString *body,
                     char content_type[CONTENT_TYPE_SIZE], struct error *err)
{
    static const struct rule keys[] = {
        { .name = "content_type",
          .type = VALUE_STRING,
          .required = true,
          .max_length = CONTENT_TYPE_SIZE - 1 },
        { .name = "body", .type = VALUE_STRING, .required = true },
        { 0 },
    };
    const struct endpoint *endpoint = g_hash_table_lookup(policy->endpoints, name);

    if (endpoint == NULL)
        return fail(err, ERROR_NOT_FOUND, "no plugin has an endpoint called \"%.100s\"", name);

    json_auto_t *answer = callback_call(policy, endpoint->render, push_request, request, err);
    if (answer == NULL)
        return false;
    if (!rules_check(keys, answer, "", err) ||
        !read_content_type(json_string_value(json_object_get(answer, "content_type")), content_type, err))
        return callback_blame(endpoint->render, err);
    append_text(body, json_string_value(json_object_get(answer, "body")));
    return true;
}
