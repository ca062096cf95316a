#include "cli/triggers.h"

#include "api/call.h"
#include "cli/watcher.h"

#include <signal.h>

static const int handled_signals[] = { SIGHUP, SIGTERM, SIGINT };

struct triggers {
    struct api *api;
    bool always_watch;
    struct watcher *watcher;
    struct event *signals[G_N_ELEMENTS(handled_signals)];
    bool reloading;
    bool again; /* however many triggers come during a reload, one more covers them */
};

static void reload(void *context);

static void on_outcome(void *context, const struct response *response)
{
    struct triggers *triggers = context;

    g_string_free(response->body, TRUE);
    triggers->reloading = false;
    if (triggers->again)
        reload(triggers);
}

static void reload(void *context)
{
    struct triggers *triggers = context;
    struct api *api = triggers->api;

    triggers->again = triggers->reloading;
    if (triggers->reloading || api->stopping)
        return;
    triggers->reloading = true;
    api_call(api, api->credentials.secret, (const char *[]){ "server.reload", NULL }, on_outcome, triggers);
}

static void on_signal(evutil_socket_t number, G_GNUC_UNUSED short what, void *context)
{
    struct triggers *triggers = context;

    if (number == SIGHUP)
        reload(triggers);
    else
        triggers->api->stopping = true;
}

/* With the files of a load that failed, so that fixing or creating one of them tries again. */
static void watch_files(void *context, const GPtrArray *tried)
{
    const struct triggers *triggers = context;
    const struct policy *policy = triggers->api->policy;
    g_autoptr(GPtrArray) paths = g_ptr_array_new();

    if (triggers->always_watch || policy_config(policy)->watch) {
        for (const char *const *path = policy_files(policy); *path != NULL; path++)
            g_ptr_array_add(paths, (void *)*path);
        if (tried != NULL)
            g_ptr_array_extend(paths, (GPtrArray *)tried, NULL, NULL);
    }
    watcher_set(triggers->watcher, paths);
}

struct triggers *triggers_start(struct api *api, struct event_base *base, bool always_watch)
{
    struct triggers *triggers = g_new(struct triggers, 1);

    *triggers = (struct triggers){ api, always_watch, .watcher = watcher_new(base, reload, triggers) };
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++) {
        triggers->signals[i] = evsignal_new(base, handled_signals[i], on_signal, triggers);
        event_add(triggers->signals[i], NULL);
    }
    api->reloads.observer = watch_files;
    api->reloads.observer_context = triggers;
    watch_files(triggers, NULL);
    return triggers;
}

void triggers_free(struct triggers *triggers)
{
    triggers->api->reloads.observer = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++)
        event_free(triggers->signals[i]);
    watcher_free(triggers->watcher);
    g_free(triggers);
}
