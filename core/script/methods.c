#include "script/methods.h"

#include "base/json.h"
#include "base/name.h"
#include "script/bridge.h"
#include "script/requests.h"
#include "script/script.h"

#define CONCURRENCY_DEFAULT 4
#define RETRY_AFTER_MAX_SECONDS 86400

struct method {
    struct callback *step;
    struct callback *check; /* these two may be NULL */
    struct callback *ask_concurrency;
    int concurrency;
};

static const struct rule concurrency_rule = { .name = "concurrency", .type = VALUE_INTEGER, BETWEEN(1, 256) };

static struct callback *add_function(struct script *script, const char *name, const json_t *declaration,
                                     const char *key)
{
    if (!bridge_is_function(json_object_get(declaration, key)))
        return NULL;
    return script_add_callback(script, (const char *[]){ "methods", name, key, NULL });
}

bool methods_declare(struct policy *policy, struct script *script, struct error *err)
{
    const char *name = NULL;
    json_t *declaration = NULL;

    json_object_foreach(json_object_get(script->declared, "methods"), name, declaration) {
        const struct method *taken = g_hash_table_lookup(policy->methods, name);
        struct method *method = arena_new(&policy->arena, struct method, 1);
        struct path path = path_to("methods", name);
        const struct rule keys[] = {
            { .name = "step", .type = VALUE_FUNCTION, .required = true },
            { .name = "check", .type = VALUE_FUNCTION },
            bridge_is_function(json_object_get(declaration, "concurrency"))
                ? (struct rule){ .name = "concurrency", .type = VALUE_FUNCTION }
                : concurrency_rule,
            { 0 },
        };

        if (!g_str_is_ascii(name) || !feed_id_valid(name))
            return fail_field(err, path.text, "is not a method's name; use ASCII letters, digits, _ and -");
        if (taken != NULL || strcmp(name, "in_app") == 0)
            return fail_field(err, path.text, "is already declared by %s",
                              taken != NULL ? taken->step->script->source->label : "freshet itself");
        if (!rules_check(keys, declaration, path.text, err))
            return false;
        method->step = add_function(script, name, declaration, "step");
        method->check = add_function(script, name, declaration, "check");
        method->ask_concurrency = add_function(script, name, declaration, "concurrency");
        method->concurrency =
            (int)json_integer_value(json_object_get(declaration, "concurrency")) ?: CONCURRENCY_DEFAULT;
        g_hash_table_insert(policy->methods, (void *)name, method);
    }
    return true;
}

/* Calls with the script's options alone. */
static json_t *ask(struct policy *policy, struct callback *callback, const struct rule *rule,
                   struct error *err)
{
    json_auto_t *answer = callback != NULL ? callback_call(policy, callback, NULL, NULL, err) : json_null();

    if (answer == NULL || !(rule_check(rule, answer, "it", err) || callback_blame(callback, err)))
        return NULL;
    return json_incref(answer);
}

static bool finish_method(struct policy *policy, struct method *method, struct error *err)
{
    json_auto_t *complaint = ask(policy, method->check, &(struct rule){ .type = VALUE_STRING }, err);

    if (complaint == NULL)
        return false;
    if (json_is_string(complaint))
        return fail(err, ERROR_INPUT, "%s: the options of \"%s\" are wrong: %s",
                    ((const struct source *)policy->loader->sources->pdata[0])->label,
                    method->step->script->name, json_string_value(complaint));

    json_auto_t *concurrency = ask(policy, method->ask_concurrency, &concurrency_rule, err);
    method->concurrency = (int)json_number_value(concurrency) ?: method->concurrency;
    return concurrency != NULL;
}

bool methods_finish(struct policy *policy, struct error *err)
{
    GHashTableIter methods;
    void *method = NULL;

    g_hash_table_iter_init(&methods, policy->methods);
    while (g_hash_table_iter_next(&methods, NULL, &method))
        if (!finish_method(policy, method, err))
            return false;
    return true;
}

int policy_method_concurrency(const struct policy *policy, const char *name)
{
    const struct method *method = g_hash_table_lookup(policy->methods, name);

    return method != NULL ? method->concurrency : 0;
}

static bool read_step(const struct policy *policy, json_t *answer, struct step *step, struct error *err)
{
    static const char *const statuses[] = { [STEP_SENT] = "sent",
                                            [STEP_RETRY] = "retry",
                                            [STEP_FAILED] = "failed",
                                            [STEP_SKIPPED] = "skipped",
                                            NULL };
    static const struct rule keys[] = {
        { .name = "http", .type = VALUE_OBJECT },
        { .name = "smtp", .type = VALUE_OBJECT },
        { .name = "status", .type = VALUE_STRING },
        { .name = "detail", .type = VALUE_STRING },
        { .name = "retry_after", .type = VALUE_NUMBER, AT_LEAST(0) },
        { .name = "retire", .type = VALUE_ARRAY },
        { .name = "state" },
        { 0 },
    };
    static const struct rule token_rule = { .type = VALUE_STRING, .required = true };
    int status = STEP_RETRY;

    if (!rules_check(keys, answer, "", err) || !read_choice(answer, "status", statuses, "", &status, err))
        return false;

    json_t *http = json_given(answer, "http");
    json_t *smtp = json_given(answer, "smtp");
    double seconds = json_number_value(json_object_get(answer, "retry_after"));
    *step = (struct step){
        .state = json_given(answer, "state"),
        .retire = json_given(answer, "retire"),
        .status = status,
        .detail = json_string_value(json_object_get(answer, "detail")) ?: "",
        .retry_after = (int64_t)(MIN(seconds, RETRY_AFTER_MAX_SECONDS) * SECOND),
    };
    if ((http != NULL) + (smtp != NULL) + (json_given(answer, "status") != NULL) != 1)
        return fail_field(err, "it", "must have exactly one of http, smtp and status");
    for (size_t i = 0; i < json_array_size(step->retire); i++)
        if (!rule_check(&token_rule, json_array_get(step->retire, i), path_to_item("retire", i).text, err))
            return false;
    if (http == NULL && smtp == NULL)
        return true;
    step->transfer = http != NULL ? request_read_http(http, policy->loader->folder, err)
                                  : request_read_smtp(smtp, policy->loader->folder, err);
    return step->transfer != NULL;
}

static void push_attempt(lua_State *lua, const void *attempt)
{
    bridge_push(lua, attempt);
}

bool policy_method_step(struct policy *policy, const char *name, const json_t *attempt, struct step *step,
                        struct error *err)
{
    const struct method *method = g_hash_table_lookup(policy->methods, name);

    if (method == NULL)
        return fail(err, ERROR_NOT_FOUND, "no plugin delivers by \"%.100s\"", name);

    json_auto_t *answer = callback_call(policy, method->step, push_attempt, attempt, err);
    if (answer == NULL)
        return false;
    if (!read_step(policy, answer, step, err))
        return callback_blame(method->step, err);
    step->answer = json_incref(answer);
    return true;
}
