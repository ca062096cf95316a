/* Subscribing to a feed over HTTP. */
#include "api/access.h"
#include "api/live.h"

static bool subscribe(struct request *request)
{
    const struct arg_value *args = request->args;
    struct live_wish wish = { request->token, args[EVENTS_FEED].text, args[EVENTS_READER].text,
                              args[EVENTS_LAST_ID].text != NULL ? args[EVENTS_LAST_ID].integer
                                                                : LIVE_FROM_NOW };

    if (request->sink == NULL)
        return fail(&request->err, ERROR_METHOD, "this stream needs GET over HTTP; on TCP, use SUBSCRIBE");
    return live_subscribe(request->api->live, request->sink, &wish, &request->err);
}

static void run_events(struct request *request)
{
    request_end(request, subscribe(request) ? NULL : &request->err);
}

const struct command events_commands[] = {
    { .name = "feed.events",
      .summary = "Stream a feed's changes as Server-Sent Events. On TCP, use SUBSCRIBE.",
      .run = run_events,
      .method = METHOD_GET,
      .paths = { "feed/{group}/{id}/events" },
      .resource = "feed",
      .user_act = ACT_READ,
      .args = {
          [EVENTS_FEED] = ARG_THE_FEED,
          [EVENTS_LAST_ID] = { "last_event_id", ARG_INTEGER, .doc = "Resume after this event. The Last-Event-ID header overrides it.", .max = INT64_MAX },
          [EVENTS_TOKEN] = { "token", ARG_TEXT, .doc = "The token, for a client that cannot set Authorization." },
          [EVENTS_READER] = ARG_READER,
      } },
    { 0 },
};
