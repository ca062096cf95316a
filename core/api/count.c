/* Counting what a reader can list of a feed. */
#include "api/access.h"
#include "feed/scan.h"

enum { FEED, MOST, READER };

struct counting {
    struct scan scan;
    struct request *request;
    struct gate gate;
    int64_t hidden;
};

static void start(struct counting *counting, struct key from, int64_t left);

static void on_scanned(struct scan *scan, bool ok)
{
    struct counting *counting = (struct counting *)scan;
    struct request *request = counting->request;
    int64_t most = request->args[MOST].integer;
    bool cut_short = scan->hidden >= SCAN_HIDDEN_MAX;

    counting->hidden += scan->hidden;
    if (!ok) {
        request_fail(request);
    } else if (cut_short && scan->offset > 0 && counting->hidden < most) {
        start(counting, key_below(scan->last), scan->offset);
    } else {
        append_integer(request_member(request, "count"), most - scan->offset);
        append_text(request_member(request, "exact"),
                    scan->more && (cut_short || scan->offset == 0) ? "false" : "true");
        request_reply(request);
    }
}

/* An empty page at a great offset: a scan passes over those without reading them, if it need not judge them.
 */
static void start(struct counting *counting, struct key from, int64_t left)
{
    struct request *request = counting->request;

    counting->scan = (struct scan){ .engine = request->engine,
                                    .config = request->config,
                                    .group = request->args[FEED].group,
                                    .feed = request->args[FEED].text,
                                    .gate = &counting->gate,
                                    .from = from,
                                    .to = KEY_BOTTOM,
                                    .offset = left,
                                    .only_counts = true,
                                    .done = on_scanned,
                                    .err = &request->err };
    scan_start(&counting->scan);
}

static void on_gate_open(void *context, const struct read_job *job)
{
    struct counting *counting = context;

    if (job == NULL || !request_failed_in(counting->request, job))
        start(counting, KEY_TOP, counting->request->args[MOST].integer);
}

static void run_count(struct request *request)
{
    struct counting *counting = request_state(request, struct counting);
    const char *reader = NULL;

    counting->request = request;
    request_defer(request, (GDestroyNotify)gate_close, &counting->gate);
    if (!access_reader(request, request->args[READER].text, request->args[FEED].text, &reader))
        request_fail(request);
    else if (gate_open(&counting->gate, request->engine, reader, on_gate_open, counting))
        on_gate_open(counting, NULL);
}

const struct command count_commands[] = {
    { .name = "feed.count",
      .summary = "Count the activities that the reader can list. `exact` is false if counting stopped at `max`.",
      .run = run_count,
      .method = METHOD_GET,
      .paths = { "feed/{group}/{id}/count" },
      .resource = "feed",
      .user_act = ACT_READ,
      .args = {
          [FEED] = ARG_THE_FEED,
          [MOST] = { "max", ARG_INTEGER, .doc = "Where to stop counting.", .max = 100000000, .fallback = 1000000 },
          [READER] = ARG_READER,
      } },
    { 0 },
};
