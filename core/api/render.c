#include "api/render.h"

#include "base/json.h"

bool render_keeps(const char *const *names, struct slice name)
{
    for (const char *const *kept = names; kept != NULL && *kept != NULL; kept++)
        if (slice_is(name, *kept))
            return true;
    return names == NULL;
}

void render_origin(GString *out, const char *origin)
{
    if (origin == NULL) {
        append_text(out, ",\"origin\":null");
        return;
    }
    append_text(out, ",\"origin\":\"");
    append_text(out, origin);
    append_text(out, "\"");
}

void render_open_activity(GString *out, const struct activity *activity, const char *origin,
                          const char *const *fields)
{
    struct slice shown = activity->shown;

    if (fields == NULL) {
        append_bytes(out, shown.bytes, shown.length - 1);
    } else {
        const char *before = "{";

        for (struct json_member member = { 0 }; json_next_member(shown, &member);) {
            if (record_field_is_builtin(member.name) || render_keeps(fields, member.name)) {
                append_text(out, before);
                json_write_member(out, &member);
                before = ",";
            }
        }
    }
    render_origin(out, origin);
}

void render_activity(GString *out, const struct activity *activity, const char *origin,
                     const char *const *fields)
{
    render_open_activity(out, activity, origin, fields);
    append_text(out, "}");
}

void render_record(struct request *request, GString *out, const struct record *record)
{
    struct activity *activity = activity_new(record);

    activity_render(request->engine, activity);
    render_activity(out, activity, NULL, NULL);
    activity_unref(activity);
}

void render_record_as_reply(struct request *request, const struct record *record)
{
    request->reply = g_string_sized_new(record->body.length + 64);
    render_record(request, request->reply, record);
    /* The activity's own `duration` stands in for the reply's, since a name may come only once. */
    request->has_duration =
        json_find_member((struct slice){ request->reply->str, request->reply->len }, slice_of("duration"))
            .length > 0;
    g_string_truncate(request->reply, request->reply->len - 1);
}
