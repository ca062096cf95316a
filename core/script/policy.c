/* Loads a policy: the configuration first, then each script and plugin that it lists. */
#include "script/policy.h"

#include "base/json.h"
#include "script/bridge.h"
#include "script/script.h"
#include "script/settings.h"
#include "script/view.h"

#include <math.h>

/* The hooks come first, in the order of enum hook. */
static const struct rule script_keys[] = {
    [HOOK_AUTHORIZE] = { .name = "authorize", .type = VALUE_FUNCTION },
    [HOOK_ON_ACTIVITY] = { .name = "on_activity", .type = VALUE_FUNCTION },
    [HOOK_ON_FOLLOW] = { .name = "on_follow", .type = VALUE_FUNCTION },
    [HOOK_FANOUT] = { .name = "fanout", .type = VALUE_FUNCTION },
    [HOOK_VISIBLE] = { .name = "visible", .type = VALUE_FUNCTION },
    [HOOK_INCLUDE] = { .name = "include", .type = VALUE_FUNCTION },
    [HOOK_GROUP] = { .name = "group", .type = VALUE_FUNCTION },
    [HOOK_ON_REACTION] = { .name = "on_reaction", .type = VALUE_FUNCTION },
    [HOOK_COUNT] = { .name = "options", .type = VALUE_OBJECT },
    { .name = "types", .type = VALUE_OBJECT },
    { .name = "methods", .type = VALUE_OBJECT },
    { .name = "endpoints", .type = VALUE_OBJECT },
    { .name = "reasons", .type = VALUE_OBJECT },
    { .name = "rankings", .type = VALUE_OBJECT },
    { 0 },
};

static const struct source *config_source(const struct policy *policy)
{
    return policy->loader->sources->pdata[0];
}

static void push_environment(lua_State *lua)
{
    char **names = sandbox_hold(lua, g_listenv(), (GDestroyNotify)g_strfreev);

    lua_newtable(lua);
    for (; *names != NULL; names++) {
        lua_pushstring(lua, g_getenv(*names));
        lua_setfield(lua, -2, *names);
    }
    sandbox_release(lua);
}

static void run_config(lua_State *lua, void *context)
{
    struct policy *policy = context;

    view_open(lua);
    loader_push_globals(lua, policy->loader);
    push_environment(lua);
    lua_setfield(lua, -2, "env");
    loader_run(lua, config_source(policy));
    if (!lua_istable(lua, -1))
        luaL_error(lua, "must return a table of settings, as in `return { memory = \"1GB\" }`");
    policy->settings = bridge_read_declarations(lua, -1);
}

static bool load_config(struct policy *policy, const char *path, struct error *err)
{
    struct sandbox *sandbox = policy->loader->sandbox;
    const struct source *source = loader_read(policy->loader, path, err);

    if (source == NULL ||
        sandbox_run(sandbox, LOAD_TIME, run_config, policy, source->label, err) != OUTCOME_DONE)
        return false;
    policy->config = settings_read(policy->settings, policy->loader->folder, err);
    if (policy->config == NULL)
        return source_blame(source, err);
    sandbox->memory_max = policy->config->script_memory;
    return true;
}

/* `list` is "scripts" or "plugins", which names both a setting and a shipped folder. */
static char *shipped_path(const struct policy *policy, const char *list, const char *name)
{
    return g_strdup_printf("%s/%s/%s.lua", policy->loader->home, list, name);
}

static void fail_not_shipped(const struct policy *policy, const char *list, const char *name,
                             struct error *err)
{
    const char *other_list = strcmp(list, "scripts") == 0 ? "plugins" : "scripts";
    g_autofree char *other_path = shipped_path(policy, other_list, name);
    g_autofree char *folder = g_build_filename(policy->loader->home, list, NULL);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    struct path path = path_to(list, name);

    for (const char *file = NULL; files != NULL && (file = g_dir_read_name(files)) != NULL;)
        if (g_str_has_suffix(file, ".lua"))
            g_ptr_array_add(known, g_strndup(file, strlen(file) - strlen(".lua")));
    g_ptr_array_add(known, NULL);
    if (g_file_test(other_path, G_FILE_TEST_EXISTS))
        fail_field(err, path.text, "belongs under `%s`", other_list);
    else
        fail_unknown(err, path.text, "is not shipped with freshet (name a file of yours as \"./file.lua\")",
                     name, (const char **)known->pdata);
}

static const struct source *find_script(struct policy *policy, const char *list, const char *name,
                                        const char *path, struct error *err)
{
    bool is_path = strchr(name, '/') != NULL || g_str_has_suffix(name, ".lua");
    g_autofree char *file = is_path ? g_strdup(name) : shipped_path(policy, list, name);

    if (!is_path && !g_file_test(file, G_FILE_TEST_EXISTS)) {
        fail_not_shipped(policy, list, name, err);
        return NULL;
    }

    const struct source *source = loader_read(policy->loader, file, err);
    if (source == NULL)
        g_strlcpy(err->field, path, sizeof err->field);
    return source;
}

static bool declare(struct policy *policy, struct script *script, GArray *option_rules, struct error *err)
{
    if (!rules_check(script_keys, script->declared, "", err))
        return false;
    for (int hook = 0; hook < HOOK_COUNT; hook++)
        if (json_given(script->declared, script_keys[hook].name) != NULL)
            g_ptr_array_add(policy->hooks[hook],
                            script_add_callback(script, (const char *[]){ script_keys[hook].name, NULL }));
    return options_declare(script, option_rules, err) && types_declare(policy, script, err) &&
           methods_declare(policy, script, err) && endpoints_declare(policy, script, err) &&
           rankings_declare(policy, script, err) && reasons_declare(policy, script, err);
}

/* "scripts.auction" for "./rules/auction.lua". */
static struct path path_to_script(const char *list, const char *name)
{
    g_autofree char *stem = g_path_get_basename(name);

    stem[strcspn(stem, ".")] = '\0';
    return path_to(list, stem);
}

/* An entry is "name", { "name" } or { "name", option = value }. */
static bool load_script(struct policy *policy, const char *list, size_t index, struct error *err)
{
    json_t *entry = json_array_get(json_object_get(policy->settings, list), index);
    const json_t *first =
        json_array_size(entry) == 1 ? json_array_get(entry, 0) : json_object_get(entry, BRIDGE_FIRST_ITEM);
    const char *name = json_string_value(first ?: entry);

    if (name == NULL || name[0] == '\0') {
        fail_field(err, path_to_item(list, index).text, "must be \"name\" or { \"name\", option = value }");
        return source_blame(config_source(policy), err);
    }

    struct path path = path_to_script(list, name);
    const struct source *source = find_script(policy, list, name, path.text, err);
    if (source == NULL)
        return source_blame(config_source(policy), err);

    struct script *script = script_start(policy, name, source, err);
    g_autoptr(GArray) option_rules = g_array_sized_new(TRUE, TRUE, sizeof(struct rule), 1);
    json_auto_t *given = json_is_object(entry) ? json_copy(entry) : json_object();
    if (script == NULL)
        return false;
    if (!declare(policy, script, option_rules, err))
        return source_blame(source, err);
    json_object_del(given, BRIDGE_FIRST_ITEM);
    if (!options_accept(policy->config, script, &g_array_index(option_rules, struct rule, 0), given,
                        path.text, err))
        return source_blame(config_source(policy), err);
    return script_bind(policy, script, err);
}

static bool load_scripts(struct policy *policy, const char *list, struct error *err)
{
    for (size_t i = 0; i < json_array_size(json_object_get(policy->settings, list)); i++)
        if (!load_script(policy, list, i, err))
            return false;
    return true;
}

struct policy *policy_load(const char *config_path, const struct host *host, struct error *err)
{
    return policy_load_noting(config_path, host, NULL, err);
}

struct policy *policy_load_noting(const char *config_path, const struct host *host, GPtrArray *tried,
                                  struct error *err)
{
    g_autofree char *path = g_canonicalize_filename(config_path, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    struct policy *policy = g_new0(struct policy, 1);

    policy->scripts = g_ptr_array_new_with_free_func(script_free);
    policy->types = g_hash_table_new(g_str_hash, g_str_equal);
    policy->methods = g_hash_table_new(g_str_hash, g_str_equal);
    policy->reasons = g_hash_table_new(g_str_hash, g_str_equal);
    policy->rankings = g_hash_table_new(g_str_hash, g_str_equal);
    policy->endpoints = g_hash_table_new(g_str_hash, g_str_equal);
    for (int hook = 0; hook < HOOK_COUNT; hook++)
        policy->hooks[hook] = g_ptr_array_new();
    policy->loader = loader_new(folder, host, err);
    if (policy->loader != NULL)
        policy->loader->tried = tried;
    if (policy->loader == NULL || !load_config(policy, path, err) || !load_scripts(policy, "scripts", err) ||
        !load_scripts(policy, "plugins", err) || !endpoints_finish(policy, err) ||
        !methods_finish(policy, err)) {
        /* Whatever stopped it, the files are at fault. */
        err->kind = ERROR_INPUT;
        policy_free(policy);
        return NULL;
    }
    types_finish(policy);
    policy->loader->tried = NULL;

    struct sandbox *sandbox = policy->loader->sandbox;
    lua_gc(sandbox->lua, LUA_GCCOLLECT);
    /* Nearly all that a hook makes is garbage when it returns. */
    lua_gc(sandbox->lua, LUA_GCGEN, 0, 0);
    sandbox->loading = false;
    policy->memory_at_start = sandbox->memory_used;
    return policy;
}

void policy_free(struct policy *policy)
{
    if (policy == NULL)
        return;
    for (int hook = 0; hook < HOOK_COUNT; hook++)
        g_ptr_array_unref(policy->hooks[hook]);
    g_hash_table_unref(policy->types);
    g_hash_table_unref(policy->methods);
    g_hash_table_unref(policy->endpoints);
    g_hash_table_unref(policy->rankings);
    g_hash_table_unref(policy->reasons);
    arena_clear(&policy->follow_notices);
    g_ptr_array_unref(policy->scripts);
    json_decref(policy->settings);
    config_unref(policy->config);
    loader_free(policy->loader);
    arena_clear(&policy->arena);
    g_free(policy);
}

const struct config *policy_config(const struct policy *policy)
{
    return policy->config;
}

const char *const *policy_files(const struct policy *policy)
{
    return (const char *const *)policy->loader->paths->pdata;
}

bool policy_defines(const struct policy *policy, enum hook hook)
{
    return policy->hooks[hook]->len > 0;
}

static json_t *report_callback(const struct callback *callback)
{
    double mean = (double)callback->timed_nanoseconds / (double)MAX(callback->timed_calls, 1);

    return json_pack("{sI sf sI ss?}", "calls", (json_int_t)callback->calls, "mean_us", round(mean) / 1000,
                     "failures", (json_int_t)callback->failures, "last_error", callback->last_error);
}

json_t *policy_report(const struct policy *policy)
{
    json_t *report = json_array();

    for (guint i = 0; i < policy->scripts->len; i++) {
        const struct script *script = policy->scripts->pdata[i];
        json_t *hooks = json_object();

        for (guint j = 0; j < script->callbacks->len; j++) {
            const struct callback *callback = script->callbacks->pdata[j];

            json_object_set_new(hooks, callback->name, report_callback(callback));
        }
        json_array_append_new(report, json_pack("{ss so so}", "name", script->name, "options",
                                                json_deep_copy(script->shown_options), "hooks", hooks));
    }
    return report;
}
