#include "notify/message.h"

#include "base/json.h"
#include "feed/identity.h"
#include "script/template.h"

#include <sodium.h>

const char *const notification_statuses[] = { "scheduled", "sending", "sent", "cancelled", "failed", NULL };

static void write_text(GString *out, const char *member, const char *text)
{
    append_text(out, member);
    if (text != NULL)
        json_write_string(out, slice_of(text));
    else
        append_text(out, "null");
}

static void write_time(GString *out, const char *member, int64_t time)
{
    char text[TIME_TEXT_SIZE + 1];

    time_format(time, text);
    g_strlcat(text, "Z", sizeof text);
    write_text(out, member, time != 0 ? text : NULL);
}

void notification_write(GString *out, const struct notification *row)
{
    bool has_activity = !key_equal(row->activity, KEY_BOTTOM);
    char activity[KEY_TEXT_SIZE] = "";

    if (has_activity)
        key_format(row->activity, activity);
    append_text(out, "{\"id\":\"");
    append_integer(out, row->id);
    write_text(out, "\",\"user_id\":", row->user);
    write_text(out, ",\"from_user_id\":", row->sender);
    write_text(out, ",\"reason\":", row->reason);
    write_text(out, ",\"delivery_method\":", row->method);
    write_time(out, ",\"scheduled_for\":", row->scheduled_for);
    write_text(out, ",\"key\":", row->key);
    write_text(out, ",\"activity_id\":", has_activity ? activity : NULL);
    append_text(out, ",\"additional_attributes\":");
    append_bytes(out, row->attributes.bytes, row->attributes.length);
    write_text(out, ",\"status\":", notification_statuses[row->status]);
    write_text(out, ",\"status_detail\":", row->detail);
    write_time(out, ",\"sent_at\":", row->sent_at);
    append_text(out, row->status == STATUS_CANCELLED ? ",\"cancelled\":true,\"attempts\":"
                                                     : ",\"cancelled\":false,\"attempts\":");
    append_integer(out, row->attempts);
    write_time(out, ",\"created_at\":", row->created_at);
    write_time(out, ",\"updated_at\":", row->updated_at);
    append_text(out, "}");
}

json_t *notification_describe(const struct notification *row)
{
    g_autoptr(GString) text = g_string_sized_new(500);

    notification_write(text, row);
    return json_read_own((struct slice){ text->str, text->len });
}

/* The row's own names win, so that an attribute cannot pose as its sender. */
static json_t *template_values(const struct outgoing *rows, size_t count)
{
    json_t *all = json_array();

    for (const struct outgoing *item = rows; item < rows + count; item++) {
        json_t *values = json_read_own(item->row->attributes);
        json_t *activity = item->subject != NULL ? json_read_own(item->subject->shown) : NULL;

        json_object_update_new(values, json_pack("{ss ss? ss ss? sO? so?}", "user_id", item->row->user,
                                                 "from_user_id", item->row->sender, "reason",
                                                 item->row->reason, "key", item->row->key, "activity_id",
                                                 json_object_get(activity, "id"), "activity", activity));
        /* An attribute called `count` is the caller's to give, and means what they meant by it. */
        if (json_object_get(values, "count") == NULL)
            json_object_set_new(values, "count", json_integer((json_int_t)count));
        json_array_append_new(all, values);
    }
    return all;
}

static json_t *render_subject(const char *template, const json_t *values)
{
    g_autoptr(GString) text = g_string_new(NULL);

    template_render(text, template, values, 0, false);
    if (json_array_size(values) > 1 && !template_has(template, "count") && !template_has(template, "#each"))
        g_string_append_printf(text, " (+%zu more)", json_array_size(values) - 1);
    for (char *c = text->str; *c != '\0'; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    return json_string(text->str);
}

/* A body that says nothing of batches is repeated, so that no row of one goes untold. */
static json_t *render_body(const char *template, const json_t *values, bool as_html)
{
    if (template == NULL)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    size_t times =
        template_has(template, "#each") || template_has(template, "count") ? 1 : json_array_size(values);
    for (size_t i = 0; i < times; i++) {
        append_text(text, i == 0 ? "" : as_html ? "\n<hr>\n" : "\n\n");
        template_render(text, template, values, i, as_html);
    }
    return json_string(text->str);
}

static void sign(const struct engine *engine, const char *const *parts, size_t count,
                 char signature[SIGNATURE_SIZE])
{
    unsigned char bytes[SIGNATURE_SIZE / 2];
    g_autoptr(GString) text = g_string_new(NULL);

    json_write_texts(text, parts, count);
    crypto_generichash(bytes, sizeof bytes, (const unsigned char *)text->str, text->len,
                       store_facts(engine->store)->id_key, STORE_ID_KEY_SIZE);
    sodium_bin2hex(signature, SIGNATURE_SIZE, bytes, sizeof bytes);
}

void unsubscribe_signature(const struct engine *engine, const char *user, const char *reason,
                           const char *method, char signature[SIGNATURE_SIZE])
{
    sign(engine, (const char *[]){ "unsubscribe", user, reason, method }, 4, signature);
}

static json_t *unsubscribe_path(const struct engine *engine, const struct notification *row)
{
    g_autofree char *user = g_uri_escape_string(row->user, NULL, FALSE);
    char signature[SIGNATURE_SIZE];

    unsubscribe_signature(engine, row->user, row->reason, row->method, signature);
    return json_sprintf("/api/v1.0/unsubscribe/%s/%s/%s/%s/", user, row->reason, row->method, signature);
}

json_t *message_compose(const struct engine *engine, const struct reason_method *channel,
                        const struct outgoing *rows, size_t count, int64_t id, json_t *addresses)
{
    json_auto_t *values = template_values(rows, count);
    const struct notification *first = rows[0].row;
    json_t *described = json_array();
    g_autofree char *number = g_strdup_printf("%ld", id);
    char unique[SIGNATURE_SIZE];

    for (size_t i = 0; i < count; i++) {
        struct notification claimed = *rows[i].row;

        claimed.status = STATUS_SENDING;
        claimed.attempts++;
        json_array_append_new(described, notification_describe(&claimed));
    }
    /* Receivers drop repeats by id, so another store must not give the same ones. */
    sign(engine, (const char *[]){ "message", number }, 2, unique);
    return json_pack(
        "{so ss ss ss sI so so so so* so so*}", "id", json_sprintf("msg_%s", unique), "user_id", first->user,
        "reason", first->reason, "method", first->method, "attempt", first->attempts + 1, "notifications",
        described, "subject", render_subject(channel->subject, values), "text",
        render_body(channel->text, values, false), "html", render_body(channel->html, values, true),
        "addresses", json_incref(addresses) ?: json_object(), "unsubscribe_path",
        first->critical ? NULL : unsubscribe_path(engine, first));
}

static void write_prefixed(GString *out, const char *member, const char *prefix, const char *text)
{
    g_autofree char *joined = g_strconcat(prefix, text, NULL);

    write_text(out, member, joined);
}

struct record *message_bell_entry(struct engine *engine, const struct reason_method *channel,
                                  const struct outgoing *outgoing, struct arena *arena,
                                  const char **foreign_id)
{
    const struct notification *row = outgoing->row;
    json_auto_t *values = template_values(outgoing, 1);
    json_auto_t *subject = render_subject(channel->subject, values);
    json_auto_t *text = render_body(channel->text, values, false);
    g_autofree char *name = g_strdup_printf("notification:%ld", row->id);
    struct key key = key_for_foreign_id(engine, name, clock_stamp(&engine->clock));
    g_autoptr(GString) body = g_string_sized_new(500);
    char time[TIME_TEXT_SIZE];
    char id[KEY_TEXT_SIZE];

    write_text(body, "{\"verb\":", row->reason);
    write_text(body, ",\"actor\":", row->sender ?: "system");
    if (outgoing->subject != NULL)
        key_format(row->activity, id);
    write_prefixed(body, ",\"object\":", outgoing->subject != NULL ? "SA:" : "", outgoing->subject != NULL ? id : row->key ?: name);
    write_text(body, ",\"target\":\"\",\"foreign_id\":", name);
    time_format(key.time, time);
    write_text(body, ",\"time\":", time);
    key_format(key, id);
    write_text(body, ",\"id\":", id);
    if (row->sender != NULL)
        write_prefixed(body, ",\"sender\":", "SU:", row->sender);
    write_text(body, ",\"subject\":", json_string_value(subject));
    write_text(body, ",\"text\":", json_string_value(text));
    g_string_append_printf(body, ",\"additional_attributes\":%s}", row->attributes.bytes);
    *foreign_id = arena_text(arena, name);
    return record_copy(arena,
                       &(struct record){ .key = key,
                                         .author = row->sender ?: "system",
                                         .body = { body->str, body->len },
                                         .private_values = slice_of("{\"" QUEUED_NOTIFICATION "\":true}") });
}
