/* Moving the frozen clock of `serve --test-clock`. */
#include "api/arguments.h"
#include "notify/worker.h"

#define LOOK_AGAIN_MICROSECONDS 1000

static void reply_when_settled(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what,
                               void *context)
{
    struct request *request = context;

    if (!worker_is_idle(request->api->worker) && !request->api->stopping) {
        event_base_once(request->engine->base, -1, EV_TIMEOUT, reply_when_settled, request,
                        &(struct timeval){ .tv_usec = LOOK_AGAIN_MICROSECONDS });
        return;
    }
    reply_write_time(request_member(request, "now"), request->engine->clock.frozen);
    request_reply(request);
}

static bool read_move(struct request *request, int64_t *time)
{
    const json_t *body = request->args[0].json;
    const char *now = NULL;
    const char *advance = NULL;
    int64_t amount = 0;

    if (*time == 0 || request->api->worker == NULL)
        return fail(&request->err, ERROR_NOT_FOUND,
                    "the clock moves only under `freshet serve --test-clock`");
    if (!check_object(request, "body", body) || !read_text(request, body, "now", false, &now) ||
        !read_text(request, body, "advance", false, &advance) ||
        (now != NULL && !check_time(request, "now", now, time)))
        return false;
    if (advance != NULL && !duration_parse(advance, &amount))
        return fail_field(&request->err, "advance", "must be a duration such as \"10m\"");
    *time += amount;
    return *time > 0 || fail_field(&request->err, "now", "must be after 1970");
}

static void run_clock(struct request *request)
{
    int64_t time = request->engine->clock.frozen;

    if (!read_move(request, &time)) {
        request_fail(request);
        return;
    }
    request->engine->clock.frozen = time;
    worker_refresh(request->api->worker);
    reply_when_settled(-1, 0, request);
}

const struct command test_clock_commands[] = {
    { .name = "server.clock",
      .summary = "Under --test-clock: move the clock, and reply once all that is due has been done.",
      .run = run_clock,
      .method = METHOD_POST,
      .paths = { "/admin/clock" },
      .resource = "admin",
      .args = { ARG_THE_BODY("{now}, {advance}, or {} only to wait.") } },
    { 0 },
};
