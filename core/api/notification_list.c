/* Listing notifications. */
#include "api/arguments.h"
#include "api/notification.h"
#include "base/json.h"
#include "notify/message.h"

enum {
    ID,
    USER,
    SENDER,
    REASON,
    METHOD,
    STATUS,
    CANCELLED,
    KEY,
    ACTIVITY,
    ATTRIBUTES,
    SCHEDULED_AFTER,
    SCHEDULED_BEFORE,
    SENT_AFTER,
    SENT_BEFORE,
    LIMIT,
    ID_LT
};

static bool read_statuses(struct request *request, unsigned *statuses)
{
    const struct arg_value *args = request->args;
    const unsigned none = 1U << (STATUS_FAILED + 1);
    unsigned wanted = args[STATUS].list != NULL ? 0 : none - 1;

    for (size_t i = 0; args[STATUS].list != NULL && args[STATUS].list[i] != NULL; i++) {
        int status = 0;

        while (notification_statuses[status] != NULL &&
               strcmp(notification_statuses[status], args[STATUS].list[i]) != 0)
            status++;
        if (notification_statuses[status] == NULL)
            return fail_field(&request->err, "status",
                              "must be scheduled, sending, sent, cancelled or failed");
        wanted |= 1U << status;
    }
    if (args[CANCELLED].text != NULL)
        wanted &= args[CANCELLED].flag ? 1U << STATUS_CANCELLED : ~(1U << STATUS_CANCELLED);
    *statuses = wanted ?: none;
    return true;
}

static bool read_attributes(struct request *request, const char **text)
{
    json_t *wanted = request->args[ATTRIBUTES].json;
    const char *name = NULL;
    json_t *value = NULL;

    if (wanted == NULL)
        return true;
    json_object_foreach(wanted, name, value)
        if (!json_is_string(value) && !json_is_number(value) && !json_is_boolean(value))
            return fail_field(&request->err, "attr", "must hold only strings, numbers and booleans");
    *text = json_object_size(wanted) > 0 ? request->args[ATTRIBUTES].text : NULL;
    return check_object(request, "attr", wanted);
}

static bool read_filter(struct request *request, struct notification_filter *filter)
{
    const struct arg_value *args = request->args;
    int64_t *const times[] = { &filter->scheduled[0], &filter->scheduled[1], &filter->sent[0],
                               &filter->sent[1] };

    *filter = (struct notification_filter){ .user = args[USER].text,
                                            .sender = args[SENDER].text,
                                            .reason = args[REASON].text,
                                            .method = args[METHOD].text,
                                            .key = args[KEY].text,
                                            .activity = KEY_BOTTOM };
    for (int i = SCHEDULED_AFTER; i <= SENT_BEFORE; i++)
        if (args[i].text != NULL &&
            !check_time(request, request->command->args[i].name, args[i].text, times[i - SCHEDULED_AFTER]))
            return false;
    if (args[ACTIVITY].text != NULL && key_parse(args[ACTIVITY].text, &filter->activity) != KEY_VALID)
        return fail_field(&request->err, "activity_id", "must be an activity's id");
    return check_row_id(request, "id", args[ID].text, &filter->id) &&
           check_row_id(request, "id_lt", args[ID_LT].text, &filter->below) &&
           read_statuses(request, &filter->statuses) && read_attributes(request, &filter->attributes);
}

struct listing {
    GString *out;
    int64_t left;
    int64_t last;
};

static void write_row(void *context, const struct notification *row)
{
    struct listing *listing = context;

    if (listing->left-- <= 0)
        return;
    reply_next_item(listing->out);
    notification_write(listing->out, row);
    listing->last = row->id;
}

static void list(struct request *request, struct db *db)
{
    struct notification_filter filter;

    if (!read_filter(request, &filter))
        return;
    struct listing listing = { request_member(request, "results"), request->args[LIMIT].integer, 0 };
    GString *out = listing.out;
    append_text(out, "[");
    notifications_list(db, &filter, listing.left + 1, write_row, &listing);
    append_text(out, "],\"next\":\"");
    if (listing.left < 0 && listing.last != 0) {
        g_string_append_printf(out, API_PREFIX "notifications/?id_lt=%ld", listing.last);
        for (int i = 0; i < ID_LT; i++) {
            if (request->args[i].text != NULL) {
                g_string_append_printf(out, "&%s=", request->command->args[i].name);
                g_string_append_uri_escaped(out, request->args[i].text, NULL, FALSE);
            }
        }
    }
    append_text(out, "\"");
}

const struct command notification_list_commands[] = {
    { .name = "notification.list",
      .summary = "List notifications, newest first, by any of their columns and attributes.",
      .read = list,
      .method = METHOD_GET,
      .paths = { "notifications" },
      .resource = "notifications",
      .args = {
          [ID] = { "id", ARG_TEXT, .doc = "Only this row." },
          [USER] = { "user_id", ARG_TEXT, .doc = "Only to this user." },
          [SENDER] = { "from_user_id", ARG_TEXT, .doc = "Only from this user." },
          [REASON] = { "reason", ARG_TEXT, .doc = "Only for this reason." },
          [METHOD] = { "delivery_method", ARG_TEXT, .doc = "Only by this method." },
          [STATUS] = { "status", ARG_LIST, .doc = "Only in these states.", .max = 5 },
          [CANCELLED] = { "cancelled", ARG_FLAG, .doc = "Only those that were, or were not, cancelled." },
          [KEY] = { "key", ARG_TEXT, .doc = "Only with this key." },
          [ACTIVITY] = { "activity_id", ARG_TEXT, .doc = "Only about this activity." },
          [ATTRIBUTES] = { "attr", ARG_JSON, .doc = "Only with these attributes. Each can also be given as attr.NAME." },
          [SCHEDULED_AFTER] = { "scheduled_after", ARG_TEXT, .doc = "Only those scheduled for this time or later." },
          [SCHEDULED_BEFORE] = { "scheduled_before", ARG_TEXT, .doc = "Only those scheduled for this time or earlier." },
          [SENT_AFTER] = { "sent_after", ARG_TEXT, .doc = "Only those sent at this time or later." },
          [SENT_BEFORE] = { "sent_before", ARG_TEXT, .doc = "Only those sent at this time or earlier." },
          [LIMIT] = ARG_LIMIT(1000),
          [ID_LT] = { "id_lt", ARG_TEXT, .doc = "Only rows older than this one." },
      } },
    { 0 },
};
