#include "api/api.h"

#include "api/host.h"
#include "notify/worker.h"

#define DEFAULT_DATA_FOLDER "freshet-data"

/* The folder above the executable's. */
static char *find_home(void)
{
    g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *above = g_build_filename(executable ?: ".", "..", "..", NULL);

    return g_canonicalize_filename(above, NULL);
}

struct api *api_new(const char *config_path, struct error *err)
{
    struct api *api = g_new0(struct api, 1);

    api->host = (struct host){ find_home(), host_functions, api };
    api->config_path = config_path != NULL ? g_canonicalize_filename(config_path, NULL)
                                           : g_build_filename(api->host.home, "conf", "freshet.lua", NULL);
    api->undeclared_logged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    api->policy = policy_load(api->config_path, &api->host, err);
    if (api->policy == NULL) {
        api_free(api);
        return NULL;
    }
    api->reloads.at_start = config_ref(policy_config(api->policy));
    api->reloads.loaded_at = g_get_monotonic_time();
    return api;
}

void api_choose_folder(struct api *api, const char *folder)
{
    g_free(api->data_folder);
    api->data_folder = g_strdup(folder ?: policy_config(api->policy)->data ?: DEFAULT_DATA_FOLDER);
}

char *api_find_folder(const char *folder, const char *config_path, struct error *err)
{
    if (folder != NULL)
        return g_strdup(folder);
    struct api *api = api_new(config_path, err);
    if (api == NULL)
        return NULL;
    api_choose_folder(api, NULL);
    char *found = g_steal_pointer(&api->data_folder);
    api_free(api);
    return found;
}

bool api_open(struct api *api, struct event_base *base, struct error *err)
{
    struct store *store = store_open(api->data_folder, err);

    if (store == NULL)
        return false;
    api->engine = engine_new(base, store, api->policy);
    api->engine->clock.frozen = api->freezes_clock ? g_get_real_time() : 0;
    if (!credentials_load(&api->credentials, api->data_folder, true, err))
        return false;
    api->tokens = (struct token_verifier){ .engine = api->engine, .secret = api->credentials.secret };
    return true;
}

bool api_is_idle(const struct api *api)
{
    return api->requests_in_flight == 0 && (api->engine == NULL || store_is_idle(api->engine->store));
}

void api_free(struct api *api)
{
    if (api == NULL)
        return;
    worker_free(api->worker);
    engine_free(api->engine);
    policy_free(api->policy);
    policy_free(api->reloads.previous);
    config_unref(api->reloads.at_start);
    credentials_clear(&api->credentials);
    g_hash_table_unref(api->undeclared_logged);
    g_free((char *)api->host.home);
    g_free(api->config_path);
    g_free(api->data_folder);
    g_free(api);
}
