/* Creating, cancelling and retrying notifications. */
#include "api/notification.h"
#include "api/arguments.h"
#include "base/json.h"
#include "notify/message.h"
#include "notify/posting.h"

#define BATCH_MAX 1000
#define DETAIL_MAX 500

bool check_row_id(struct request *request, const char *field, const char *text, int64_t *id)
{
    *id = 0;
    return text == NULL || g_ascii_string_to_signed(text, 10, 1, INT64_MAX, id, NULL) ||
           fail_field(&request->err, field, "must be a notification's id; got \"%.80s\"", text);
}

bool read_detail(struct request *request, const json_t *object, const char **detail)
{
    return read_text(request, object, "detail", false, detail) &&
           (*detail == NULL || strlen(*detail) <= DETAIL_MAX ||
            fail_field(&request->err, "detail", "is longer than %d bytes", DETAIL_MAX));
}

static bool read_notice(struct request *request, const json_t *body, struct notice_terms *notice)
{
    const json_t *attributes = json_given(body, "additional_attributes");
    GString *text = request_own_text(request, g_string_new(attributes != NULL ? NULL : "{}"));

    *notice = (struct notice_terms){ 0 };
    if (!check_object(request, "notification", body) ||
        !read_text(request, body, "user_id", false, &notice->user) ||
        !read_text(request, body, "followers", false, &notice->followers) ||
        !read_text(request, body, "from_user_id", false, &notice->sender) ||
        !read_text(request, body, "key", false, &notice->key) ||
        !read_text(request, body, "delivery_method", false, &notice->method) ||
        !read_text(request, body, "reason", true, &notice->reason) ||
        (notice->followers != NULL && check_feed(request, "followers", notice->followers) == NULL) ||
        (attributes != NULL && !check_object(request, "additional_attributes", attributes)))
        return false;
    if (attributes != NULL)
        json_write(text, attributes);
    notice->attributes = (struct slice){ text->str, text->len };
    return policy_accepts_notice(request->engine->policy, notice, attributes, "additional_attributes",
                                 &request->err);
}

static const struct posted *add_one(struct request *request, struct change *change, const json_t *body)
{
    const char *time = NULL;
    const char *activity = NULL;
    struct notice_terms notice;

    if (!read_notice(request, body, &notice) || !read_text(request, body, "scheduled_for", false, &time) ||
        !read_text(request, body, "activity_id", false, &activity))
        return NULL;
    struct posting posting = posting_from(request->engine, &notice);
    if (time != NULL && !check_time(request, "scheduled_for", time, &posting.scheduled_for))
        return NULL;
    if (activity != NULL && key_parse(activity, &posting.activity) != KEY_VALID) {
        fail_field(&request->err, "activity_id", "must be an activity's id; got \"%.80s\"", activity);
        return NULL;
    }
    return notification_post(request, change, &posting, true);
}

/* A broadcast needs a cause to reach each user once. No activity or reaction has this one. */
const struct posted *notification_post(struct request *request, struct change *change,
                                       struct posting *posting, bool echoes)
{
    if (posting->followers != NULL && key_equal(posting->cause, KEY_BOTTOM))
        posting->cause = (struct key){ clock_stamp(&request->engine->clock), -2 };
    posting_plan(request->engine, posting, &request->arena);
    return change_post(change, posting, echoes);
}

struct adding {
    struct request *request;
    const struct posted **posted;
    size_t count;
};

static void on_added(struct change *change, void *context)
{
    const struct adding *adding = context;
    GString *out = request_member(adding->request, "results");

    append_text(out, "[");
    for (size_t i = 0; i < adding->count; i++) {
        for (size_t row = 0; row < adding->posted[i]->count; row++) {
            reply_next_item(out);
            notification_write(out, adding->posted[i]->rows[row]);
        }
    }
    append_text(out, "]");
    request_end(adding->request, &change->refusal);
}

static bool add_all(struct adding *adding, struct change *change)
{
    struct request *request = adding->request;
    const json_t *body = request->args[0].json;
    const json_t *batch = json_is_array(body) ? body : json_given(body, "notifications");

    if (batch != NULL && !check_array(request, "notifications", batch, BATCH_MAX))
        return false;
    adding->count = batch != NULL ? json_array_size(batch) : 1;
    adding->posted = arena_new(&request->arena, const struct posted *, adding->count);
    for (size_t i = 0; i < adding->count; i++)
        if ((adding->posted[i] = add_one(request, change, batch != NULL ? json_array_get(batch, i) : body)) ==
            NULL)
            return batch != NULL && request_blame_item(request, "notifications", i);
    return true;
}

static void run_add(struct request *request)
{
    struct adding *adding = request_state(request, struct adding);
    struct change *change = engine_change(request->engine);

    adding->request = request;
    request_submit(request, change, add_all(adding, change), on_added, adding);
}

static void on_counted(struct change *change, void *context)
{
    const struct counted *counted = context;
    int64_t total = 0;

    for (size_t i = 0; i < counted->count; i++)
        total += *counted->parts[i];
    append_integer(request_member(counted->request, counted->name), total);
    request_end(counted->request, &change->refusal);
}

void counted_run(struct request *request, const char *name,
                 bool (*build)(struct counted *counted, struct change *change))
{
    struct counted *counted = request_state(request, struct counted);
    struct change *change = engine_change(request->engine);

    *counted = (struct counted){ request, name, arena_new(&request->arena, const int64_t *, 1), 1 };
    request_submit(request, change,
                   check_object(request, "body", request->args[0].json) && build(counted, change), on_counted,
                   counted);
}

static bool read_id_and_method(struct request *request, struct notification_filter *filter)
{
    const char *id = NULL;

    return read_text(request, request->args[0].json, "id", false, &id) &&
           check_row_id(request, "id", id, &filter->id) &&
           read_text(request, request->args[0].json, "delivery_method", false, &filter->method);
}

static bool cancel(struct counted *counted, struct change *change)
{
    struct request *request = counted->request;
    const json_t *body = request->args[0].json;
    struct notification_filter filter = { 0 };
    const char *detail = NULL;

    if (!read_id_and_method(request, &filter) || !read_text(request, body, "key", false, &filter.key) ||
        !read_text(request, body, "user_id", false, &filter.user) ||
        !read_text(request, body, "reason", false, &filter.reason) ||
        !read_text(request, body, "from_user_id", false, &filter.sender) ||
        !read_detail(request, body, &detail))
        return false;
    if (filter.id == 0 && filter.key == NULL &&
        (filter.user == NULL || (filter.reason == NULL && filter.sender == NULL)))
        return fail_field(&request->err, "id",
                          "is required, or else key, or user_id with reason or from_user_id");
    counted->parts[0] =
        change_cancel_notifications(change, &filter, detail ?: "cancelled by the application");
    return true;
}

static void run_cancel(struct request *request)
{
    counted_run(request, "cancelled", cancel);
}

static bool retry(struct counted *counted, struct change *change)
{
    struct notification_filter filter = { 0 };

    if (!read_id_and_method(counted->request, &filter))
        return false;
    if (filter.id == 0 && filter.method == NULL)
        return fail_field(&counted->request->err, "id", "is required, or else delivery_method");
    counted->parts[0] = change_retry_notifications(change, filter.id, filter.method);
    return true;
}

static void run_retry(struct request *request)
{
    counted_run(request, "retried", retry);
}

const struct command notification_commands[] = {
    { .name = "notification.add",
      .summary = "Record that a user, or a feed's followers, should be told. Gives a row for each method.",
      .run = run_add,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "notifications" },
      .resource = "notifications",
      .args = { ARG_THE_BODY(
          "{user_id or followers, reason, from_user_id, delivery_method, scheduled_for, key, activity_id, "
          "additional_attributes}, or {notifications: [...]} of those.") } },
    { .name = "notification.cancel",
      .summary = "Cancel waiting notifications, and the part of a broadcast that has no rows yet.",
      .run = run_cancel,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "notifications/cancel" },
      .resource = "notifications",
      .args = { ARG_THE_BODY("{id}, {key}, or {user_id} with reason or from_user_id; delivery_method narrows "
                             "it, and detail says why.") } },
    { .name = "notification.retry",
      .summary = "Send failed notifications again.",
      .run = run_retry,
      .method = METHOD_POST,
      .paths = { "notifications/retry" },
      .resource = "notifications",
      .args = { ARG_THE_BODY("{id} or {delivery_method}.") } },
    { 0 },
};
