/* Full updates, partial updates, and changes of `to`. */
#include "api/arguments.h"
#include "api/editing.h"
#include "api/patch.h"
#include "api/render.h"
#include "base/json.h"

static bool was_withheld(const struct record *stored, const struct activity_type *type, const char *name)
{
    const struct field *field = type != NULL ? type_field(type, slice_of(name)) : NULL;

    if (json_find_member(stored->private_values, slice_of(name)).length > 0)
        return true;
    return field != NULL ? field->is_private : type != NULL && !type->open;
}

/* The sender could not have echoed what was withheld, so leaving it out does not drop it. */
static bool apply_update(struct editing *editing, struct edit *edit)
{
    struct draft *draft = &edit->activity->draft;
    const struct activity_type *type = activity_type(editing->request->engine, draft->previous);
    struct draft sent;
    const char *name = NULL;
    json_t *value = NULL;

    json_object_del(edit->body, "to");
    if (!draft_read(editing->request, edit->body, &sent))
        return false;
    json_object_foreach(draft->custom, name, value)
        if (json_object_get(sent.custom, name) == NULL && was_withheld(draft->previous, type, name))
            json_object_set(sent.custom, name, value);
    sent.previous = draft->previous;
    sent.to = draft->to;
    *draft = sent;
    return true;
}

static void run_update(struct request *request)
{
    static const struct editor editor = { apply_update, NULL, .ignores_unknown = true };

    editing_run(request, &editor, json_given(request->args[0].json, "activities"), "activities", NULL, false);
}

static bool apply_patch(struct editing *editing, struct edit *edit)
{
    return patch_apply(edit->activity->draft.custom, edit->body, &editing->request->err);
}

static void write_patched(struct editing *editing)
{
    struct request *request = editing->request;

    if (editing->list == NULL) {
        render_record_as_reply(request, &editing->activities[0].draft.record);
        return;
    }
    GString *out = request_member(request, "activities");
    append_text(out, "[");
    for (size_t i = 0; i < editing->edit_count; i++) {
        reply_next_item(out);
        render_record(request, out, &editing->edits[i].activity->draft.record);
    }
    append_text(out, "]");
}

static void run_patch(struct request *request)
{
    static const struct editor editor = { apply_patch, write_patched, .ignores_unknown = false };
    json_t *body = request->args[0].json;
    json_t *changes = json_given(body, "changes");

    editing_run(request, &editor, changes ?: body, changes != NULL ? "changes" : NULL, NULL, true);
}

struct retargeting {
    struct names added;
    struct names removed;
};

static bool has_name(struct names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

/* Those of `a` that are, or are not, in `b`. */
static struct names pick(struct request *request, struct names a, bool shared, struct names b)
{
    struct names picked = { arena_new(&request->arena, const char *, a.count), 0 };

    for (size_t i = 0; i < a.count; i++)
        if (has_name(b, a.items[i]) == shared)
            picked.items[picked.count++] = a.items[i];
    return picked;
}

static struct names unite(struct request *request, struct names a, struct names b)
{
    struct names all = { arena_new(&request->arena, const char *, a.count + b.count), 0 };

    for (size_t i = 0; i < a.count + b.count; i++)
        if (i < a.count || !has_name(a, b.items[i - a.count]))
            all.items[all.count++] = i < a.count ? a.items[i] : b.items[i - a.count];
    return all;
}

static bool read_new_targets(struct request *request, const json_t *body, struct names current,
                             struct names *targets)
{
    struct names added;
    struct names removed;

    if (!read_feeds(request, body, "new_targets", TARGETS_MAX, targets) ||
        !read_feeds(request, body, "added_targets", TARGETS_MAX, &added) ||
        !read_feeds(request, body, "removed_targets", TARGETS_MAX, &removed))
        return false;
    bool stepwise = added.count + removed.count > 0;
    if (stepwise ? targets->count > 0 : json_given(body, "new_targets") == NULL)
        return fail_field(&request->err, "new_targets",
                          "is required, or else added_targets or removed_targets, but not both");
    if (pick(request, added, true, removed).count > 0)
        return fail_field(&request->err, "added_targets", "and removed_targets name the same feed");
    if (stepwise)
        *targets = unite(request, pick(request, current, false, removed), added);
    return targets->count <= TARGETS_MAX ||
           fail_field(&request->err, "added_targets", "would give the activity more than %d targets",
                      TARGETS_MAX);
}

static bool was_added_to(const struct edited *activity, const char *feed)
{
    for (size_t i = 0; i < activity->home_count; i++)
        if (!activity->homes[i].quiet && strcmp(activity->homes[i].name, feed) == 0)
            return true;
    return false;
}

static bool apply_retarget(struct editing *editing, struct edit *edit)
{
    struct request *request = editing->request;
    struct edited *activity = edit->activity;
    struct retargeting *outcome = edit->state = request_state(request, struct retargeting);
    /* The routes say where it is now, and its `to` says in what order. */
    struct names current =
        unite(request, pick(request, activity->draft.to, true, activity->targets), activity->targets);
    struct names targets;

    if (!was_added_to(activity, editing->home))
        return fail(&request->err, ERROR_NOT_FOUND, "that activity was not added to %s", editing->home);
    if (!read_new_targets(request, edit->body, current, &targets))
        return false;
    *outcome = (struct retargeting){ pick(request, targets, false, current),
                                     pick(request, current, false, targets) };
    activity->draft.to = activity->targets = targets;
    activity->retargeted = true;
    return true;
}

/* Of several, the reply describes the last. */
static void write_retargeted(struct editing *editing)
{
    struct request *request = editing->request;

    if (editing->edit_count == 0)
        return;
    const struct edit *edit = &editing->edits[editing->edit_count - 1];
    const struct retargeting *outcome = edit->state;
    render_record(request, request_member(request, "activity"), &edit->activity->draft.record);
    json_write_texts(request_member(request, "added"), outcome->added.items, outcome->added.count);
    json_write_texts(request_member(request, "removed"), outcome->removed.items, outcome->removed.count);
}

static void run_retarget(struct request *request)
{
    static const struct editor editor = { apply_retarget, write_retargeted, .ignores_unknown = false };
    json_t *body = request->args[1].json;

    editing_run(request, &editor, body, json_is_array(body) ? "body" : NULL, request->args[0].text, false);
}

const struct command edit_commands[] = {
    { .name = "activity.update",
      .summary = "Replace activities, found by foreign id and time. Unknown ones are ignored.",
      .run = run_update,
      .method = METHOD_POST,
      .paths = { "activities" },
      .resource = "activities",
      .args = { ARG_THE_BODY("{activities: [...]}.") } },
    { .name = "activity.patch",
      .summary = "Set and unset custom fields of activities.",
      .run = run_patch,
      .method = METHOD_POST,
      .paths = { "activity" },
      .resource = "activities",
      .user_act = ACT_EDIT,
      .args = { ARG_THE_BODY(
          "{id, set, unset} or {foreign_id, time, set, unset}, or {changes: [...]} of those.") } },
    { .name = "feed.retarget",
      .summary = "Change the `to` targets of an activity that was added to this feed.",
      .run = run_retarget,
      .method = METHOD_POST,
      .paths = { "feed_targets/{group}/{id}/activity_to_targets" },
      .resource = "feed_targets",
      .args = { ARG_THE_FEED, ARG_THE_BODY("{foreign_id, time} with new_targets, or added_targets and "
                                           "removed_targets; or an array of those.") } },
    { 0 },
};
