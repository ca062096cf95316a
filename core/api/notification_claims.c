/* For applications that send notifications themselves: claim what is due, and report what became of it. */
#include "api/arguments.h"
#include "api/notification.h"
#include "base/json.h"
#include "notify/round.h"
#include "notify/worker.h"

#define LEASE_DEFAULT (300 * SECOND)
#define LEASE_MAX (86400 * SECOND)
#define RETRY_AFTER_MAX (7 * 86400)
#define REPORTS_MAX 1000

struct claiming {
    struct request *request;
    const char *method;
    int64_t limit;
    int64_t lease;
};

static void start_round(struct claiming *claiming);

static void on_round(void *context, const struct round_outcome *outcome)
{
    struct request *request = ((struct claiming *)context)->request;
    GQueue *claimers = &request->api->claimers;

    /* All that it read was cancelled or put off, and an empty reply would say that nothing is due. */
    if (outcome->failure == NULL && outcome->claim_count == 0 && outcome->next_due == 0 &&
        !request->api->stopping) {
        start_round(context);
        return;
    }
    g_queue_pop_head(claimers);
    if (claimers->length > 0)
        start_round(g_queue_peek_head(claimers));
    GString *out = request_member(request, "results");
    append_text(out, "[");
    for (const struct claim *claim = outcome->claims;
         claim != NULL && claim < outcome->claims + outcome->claim_count; claim++) {
        json_object_set_new(claim->message, "claim", json_sprintf("%ld-%ld", claim->first, claim->number));
        reply_next_item(out);
        json_write(out, claim->message);
    }
    append_text(out, "]");
    request_end(request, outcome->failure);
}

static void start_round(struct claiming *claiming)
{
    struct engine *engine = claiming->request->engine;

    round_start(engine, claiming->method, claiming->limit, clock_now(&engine->clock) + claiming->lease,
                on_round, claiming);
}

static bool read_claiming(struct request *request, struct claiming *claiming)
{
    static const struct arg limit = { "limit", ARG_INTEGER, .max = ROUND_MAX, .fallback = 10,
                                      .clamps = true };
    const json_t *body = request->args[0].json;
    struct arg_value value = { 0 };
    const char *lease = NULL;

    if (!check_object(request, "body", body) ||
        !read_text(request, body, "delivery_method", true, &claiming->method) ||
        !read_text(request, body, "lease", false, &lease) || !read_arg(request, body, &limit, &value))
        return false;
    claiming->limit = MAX(value.integer, 1);
    if (lease != NULL &&
        (!duration_parse(lease, &claiming->lease) || claiming->lease <= 0 || claiming->lease > LEASE_MAX))
        return fail_field(&request->err, "lease", "must be a duration of up to a day, such as \"5m\"");
    return (request->api->worker != NULL && !worker_delivers(request->api->worker, claiming->method)) ||
           fail_field(&request->err, "delivery_method", "is one that the server delivers itself");
}

static void run_claim(struct request *request)
{
    struct claiming *claiming = request_state(request, struct claiming);

    *claiming = (struct claiming){ .request = request, .lease = LEASE_DEFAULT };
    if (!read_claiming(request, claiming)) {
        request_fail(request);
        return;
    }
    /* Rounds side by side would read the same rows, and all but one would lose them. */
    g_queue_push_tail(&request->api->claimers, claiming);
    if (request->api->claimers.length == 1)
        start_round(claiming);
}

static bool read_report(struct request *request, const json_t *item, struct report *report)
{
    static const char *const words[] = { [STATUS_SCHEDULED] = "retry",
                                         [STATUS_SENT] = "sent",
                                         [STATUS_CANCELLED] = "skipped",
                                         [STATUS_FAILED] = "failed" };
    static const struct arg retry_after = { "retry_after", ARG_INTEGER, .max = RETRY_AFTER_MAX,
                                            .clamps = true };
    struct arg_value seconds = { 0 };
    const char *claim = NULL;
    const char *status = NULL;
    char *end = NULL;

    if (!check_object(request, "result", item) || !read_text(request, item, "claim", true, &claim) ||
        !read_text(request, item, "status", true, &status) || !read_detail(request, item, &report->detail) ||
        !read_arg(request, item, &retry_after, &seconds))
        return false;
    report->retry_after = seconds.integer * SECOND;
    report->first = strtoll(claim, &end, 10);
    if (*end != '-' || !g_ascii_string_to_signed(end + 1, 10, 1, G_MAXINT64 / 64, &report->claim, NULL))
        return fail_field(&request->err, "claim", "must be as the claim gave it");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        report->status = i;
        if (g_strcmp0(words[i], status) != 0)
            continue;
        report->detail = report->detail ?: i == STATUS_SENT ? "" : "as the application reported";
        return true;
    }
    return fail_field(&request->err, "status", "must be sent, retry, failed or skipped");
}

static bool report_all(struct counted *counted, struct change *change)
{
    struct request *request = counted->request;
    const json_t *results = json_given(request->args[0].json, "results");

    if (!check_array(request, "results", results, REPORTS_MAX))
        return false;
    counted->count = json_array_size(results);
    counted->parts = arena_new(&request->arena, const int64_t *, counted->count);
    for (size_t i = 0; i < counted->count; i++) {
        struct report report = { 0 };

        if (!read_report(request, json_array_get(results, i), &report))
            return request_blame_item(request, "results", i);
        counted->parts[i] = change_report(change, &report);
    }
    return true;
}

static void run_report(struct request *request)
{
    counted_run(request, "reported", report_all);
}

const struct command notification_claim_commands[] = {
    { .name = "notification.claim",
      .summary = "Claim due messages of a method that no plugin delivers.",
      .run = run_claim,
      .method = METHOD_POST,
      .paths = { "notifications/claim" },
      .resource = "notifications",
      .args = { ARG_THE_BODY("{delivery_method, limit, lease}.") } },
    { .name = "notification.report",
      .summary = "Say what became of claimed messages.",
      .run = run_report,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "notifications/report" },
      .resource = "notifications",
      .args = { ARG_THE_BODY("{results: [{claim, status, detail, retry_after}]}, where status is sent, "
                             "retry, failed or skipped.") } },
    { 0 },
};
