#include "api/reaction_draft.h"

#include "api/arguments.h"
#include "api/document.h"
#include "api/draft.h"
#include "api/effects.h"
#include "base/json.h"

bool read_activity_id(struct request *request, const char *text, const char **id)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    struct key key;

    *id = arena_text(&request->arena, lower);
    return check_id(request, "activity_id", text, &key);
}

const char *reaction_subject(struct request *request, const char *prefix, const char *id)
{
    g_autofree char *subject = g_strconcat(prefix, id, NULL);

    return arena_text(&request->arena, subject);
}

static json_t *parse_or(struct slice text, const char *otherwise)
{
    return json_read_own(text.length > 0 ? text : slice_of(otherwise));
}

static json_t *describe(const struct reaction *reaction)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:s*, s:o, s:o}", "id", reaction->id, "kind", reaction->kind,
                     "activity_id", reaction->activity_id, "user_id", reaction->user, "parent",
                     reaction->level > 1 ? reaction_parent(reaction) : NULL, "data",
                     json_read_own(reaction->data), "target_feeds", parse_or(reaction->target_feeds, "[]"));
}

static bool run_scripts(struct request *request, struct reaction *reaction, const struct reaction *previous,
                        const struct record *activity, struct effects *effects)
{
    json_auto_t *described = describe(reaction);
    json_t *data = json_object_get(described, "data");

    if (previous != NULL && previous->deleted_at == 0)
        json_object_set_new(described, "previous", describe(previous));
    return policy_on_reaction(request->engine->policy, described, activity, &request->arena, effects,
                              &request->err) &&
           (!effects_apply_set(effects, data) ||
            read_data(request, "data", data, REACTION_BYTES_MAX, &reaction->data));
}

/* The caller's, then the scripts', without repeats. */
static struct names choose_feeds(struct request *request, struct reaction *reaction,
                                 const struct effects *effects)
{
    const json_t *named = request_own_json(request, parse_or(reaction->target_feeds, "[]"));
    size_t named_count = json_array_size(named);
    const char **feeds = arena_new(&request->arena, const char *, named_count + effects->to_count + 1);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t count = 0;

    for (size_t i = 0; i < named_count + effects->to_count; i++) {
        const char *feed =
            i < named_count ? json_string_value(json_array_get(named, i)) : effects->to[i - named_count];

        if (!g_strv_contains(feeds, feed))
            feeds[count++] = feed;
    }
    if (count > 0)
        json_write_texts(text, feeds, count);
    reaction->feeds = arena_slice(&request->arena, slice_of(text->str));
    return (struct names){ feeds, count };
}

static const char *foreign_id_of(struct request *request, const struct reaction *reaction)
{
    return reaction_subject(request, "reaction:", reaction->id);
}

/* The extra data supplies only custom fields, so it cannot speak for another actor. */
static bool write_activity(struct request *request, struct change *change, const struct reaction *reaction,
                           struct names feeds)
{
    struct home *homes = arena_new(&request->arena, struct home, feeds.count);
    json_auto_t *extra = parse_or(reaction->extra_data, "{}");
    struct draft draft = { .key = { reaction->created_at, reaction->tag },
                           .actor = document_reference(request, NULL, reaction->user),
                           .verb = reaction->kind,
                           .object = reaction_subject(request, "SA:", reaction->activity_id),
                           .target = "",
                           .foreign_id = foreign_id_of(request, reaction),
                           .custom = draft_custom_fields(request, extra) };

    json_object_set_new(draft.custom, "reaction",
                        json_string(reaction_subject(request, "SR:", reaction->id)));
    for (size_t i = 0; i < feeds.count; i++)
        homes[i].name = feeds.items[i];
    return draft_write(request, change, &draft, homes, feeds.count);
}

static bool is_same_text(struct slice a, struct slice b)
{
    return g_strcmp0(a.bytes, b.bytes) == 0;
}

/* So that editing a comment does not put it back in a feed whose owner removed it. */
static bool leaves_activity_alone(const struct reaction *reaction, const struct reaction *previous)
{
    return previous != NULL && previous->deleted_at == 0 && is_same_text(reaction->feeds, previous->feeds) &&
           is_same_text(reaction->extra_data, previous->extra_data);
}

bool reaction_draft_write(struct request *request, struct change *change, struct reaction *reaction,
                          const struct reaction *previous, const struct record *activity)
{
    struct effects effects = { 0 };

    if (policy_defines(request->engine->policy, HOOK_ON_REACTION) &&
        !run_scripts(request, reaction, previous, activity, &effects))
        return false;
    struct names feeds = choose_feeds(request, reaction, &effects);
    reaction->tag =
        key_for_foreign_id(request->engine, foreign_id_of(request, reaction), reaction->created_at).tag;
    if (previous == NULL)
        change_add_reaction(change, reaction);
    else
        change_replace_reaction(change, reaction, previous, feeds);
    effects_add_limits(change, reaction_cap_key(reaction), &effects, 1);
    effects_add_notifications(request, change, &effects, 1,
                              &(struct occasion){ reaction->user,
                                                  activity != NULL ? activity->key : KEY_BOTTOM,
                                                  reaction_cap_key(reaction), NULL });
    return (feeds.count == 0 || leaves_activity_alone(reaction, previous) ||
            write_activity(request, change, reaction, feeds)) &&
           effects_add_follows(request, change, &effects);
}
