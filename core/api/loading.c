#include "api/loading.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct loading {
    struct request *request;
    GPtrArray *tried;
    void (*done)(void *context, struct policy *policy);
    void *context;
    pthread_t thread;
    int finished;
};

static void *load(void *context)
{
    const struct loading *loading = context;
    const struct api *api = loading->request->api;
    struct policy *policy =
        policy_load_noting(api->config_path, &api->host, loading->tried, &loading->request->err);

    eventfd_write(loading->finished, 1);
    return policy;
}

static void on_finished(evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    const struct loading *loading = context;
    void *policy = NULL;

    pthread_join(loading->thread, &policy);
    close(descriptor);
    loading->done(loading->context, policy);
}

void loading_start(struct request *request, GPtrArray *tried,
                   void (*done)(void *context, struct policy *policy), void *context)
{
    struct loading *loading = request_state(request, struct loading);

    *loading = (struct loading){ request, tried, done, context, .finished = eventfd(0, EFD_CLOEXEC) };
    int problem = loading->finished < 0 ? errno : pthread_create(&loading->thread, NULL, load, loading);
    if (problem == 0) {
        event_base_once(request->engine->base, loading->finished, EV_READ, on_finished, loading, NULL);
        return;
    }
    if (loading->finished >= 0)
        close(loading->finished);
    fail(&request->err, ERROR_UNAVAILABLE, "cannot start to load the scripts: %s", g_strerror(problem));
    done(context, NULL);
}
