#include "api/live_message.h"

#include "base/json.h"

/* Far below a page's limit, since a round may render an activity for each of hundreds of subscribers. */
#define EXPANSION_BYTES_MAX ((size_t)256 * 1024)

struct presentation *live_presentation(struct request *request, const struct gate *gate)
{
    return presentation_of_references(request, gate, EXPANSION_BYTES_MAX);
}

static bool mentions(struct slice text, const char *prefix)
{
    return memmem(text.bytes, text.length, prefix, strlen(prefix)) != NULL;
}

bool live_rendering_is_personal(const struct activity *activity)
{
    return mentions(activity->shown, "\"SA:") || mentions(activity->shown, "\"SR:");
}

static bool is_unset(struct slice value)
{
    return value.length == 0 || slice_is(value, "\"\"") || slice_is(value, "null");
}

struct live_rendering live_render(struct presentation *presentation, const struct activity *activity,
                                  struct arena *arena)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autoptr(GString) members = g_string_new("{");
    struct live_rendering rendering = { 0 };

    presentation_write_open(presentation, whole, activity, NULL);
    append_text(whole, "}");
    for (struct json_member member = { 0 }; json_next_member(slice_of(whole->str), &member);) {
        bool optional = slice_is(member.name, "foreign_id") || slice_is(member.name, "target");

        if (optional && is_unset(member.value)) {
            g_string_append_printf(members, "\"%.*s\":null,", (int)member.name.length, member.name.bytes);
        } else if (slice_is(member.name, "group")) {
            rendering.own_group = arena_slice(arena, member.value);
        } else if (!slice_is(member.name, "origin")) {
            json_write_member(members, &member);
            append_text(members, ",");
        }
    }
    rendering.members = arena_slice(arena, slice_of(members->str));
    return rendering;
}

static void append_slice(GString *out, struct slice text)
{
    append_bytes(out, text.bytes, text.length);
}

static void write_arrival(GString *out, const struct live_news *news)
{
    reply_next_item(out);
    append_slice(out, news->rendering->members);
    append_text(out, "\"origin\":");
    if (news->origin != NULL)
        json_write_string(out, slice_of(news->origin));
    else
        append_text(out, "null");
    if (news->group != NULL) {
        append_text(out, ",\"group\":");
        json_write_string(out, slice_of(news->group));
    } else if (news->rendering->own_group.length > 0) {
        append_text(out, ",\"group\":");
        append_slice(out, news->rendering->own_group);
    }
    append_text(out, "}");
}

static void write_id(GString *out, const struct record *record)
{
    char id[KEY_TEXT_SIZE];

    key_format(record->key, id);
    reply_next_item(out);
    json_write_string(out, slice_of(id));
}

static void write_foreign_id(GString *out, const struct record *record)
{
    struct slice foreign_id = json_find_member(record->body, slice_of("foreign_id"));

    if (is_unset(foreign_id))
        return;
    reply_next_item(out);
    append_text(out, "[");
    append_slice(out, foreign_id);
    append_text(out, ",");
    append_slice(out, json_find_member(record->body, slice_of("time")));
    append_text(out, "]");
}

static void write_departures(GString *out, const struct live_news *news,
                             void (*write)(GString *out, const struct record *record))
{
    for (; news != NULL; news = news->next)
        if (news->rendering == NULL)
            write(out, &news->activity->record);
}

void live_write_message(GString *out, const char *feed, int64_t time, const struct live_news *news,
                        struct slice counts)
{
    append_text(out, "{\"feed\":\"");
    append_text(out, feed);
    append_text(out, "\",\"new\":[");
    for (const struct live_news *item = news; item != NULL; item = item->next)
        if (item->rendering != NULL)
            write_arrival(out, item);
    append_text(out, "],\"deleted\":[");
    write_departures(out, news, write_id);
    append_text(out, "],\"deleted_foreign_ids\":[");
    write_departures(out, news, write_foreign_id);
    append_text(out, "],");
    for (struct json_member member = { 0 }; json_next_member(counts, &member);) {
        if (slice_is(member.name, "unseen") || slice_is(member.name, "unread")) {
            json_write_member(out, &member);
            append_text(out, ",");
        }
    }
    append_text(out, "\"published_at\":");
    reply_write_time(out, time);
    append_text(out, "}");
}
