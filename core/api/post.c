/* Adding activities to feeds, and removing them. */
#include "api/access.h"
#include "api/arguments.h"
#include "api/posting.h"
#include "api/render.h"
#include "base/json.h"
#include "base/name.h"

#define BATCH_MAX 1000
#define MANY_FEEDS_MAX 5000

static bool may_add_to_all(struct request *request, struct names feeds)
{
    for (size_t i = 0; i < feeds.count; i++)
        if (!access_allows(request, ACT_ADD, feeds.items[i]))
            return false;
    return true;
}

static bool read_as_caller(struct request *request, json_t *activity, struct draft *draft)
{
    const char *user = access_user(request);

    if (!draft_read(request, activity, draft))
        return false;
    if (user != NULL &&
        (!g_str_has_prefix(draft->actor, "SU:") || strcmp(draft->actor + strlen("SU:"), user) != 0))
        return fail(&request->err, ERROR_NOT_ALLOWED, "with this user token, actor must be \"SU:%s\"", user);
    return may_add_to_all(request, draft->to);
}

enum { FEED, BODY };

static void reply_with_one(struct request *request, const struct post *post)
{
    render_record_as_reply(request, &post->drafts[0].record);
}

static void reply_with_batch(struct request *request, const struct post *post)
{
    GString *out = request_member(request, "activities");

    append_text(out, "[");
    for (size_t i = 0; i < post->count; i++) {
        reply_next_item(out);
        render_record(request, out, &post->drafts[i].record);
    }
    append_text(out, "]");
}

static bool read_batch(struct request *request, const json_t *activities, struct post *post)
{
    if (!check_array(request, "activities", activities, BATCH_MAX))
        return false;
    post->list = "activities";
    post->write_reply = reply_with_batch;
    post->count = json_array_size(activities);
    post->drafts = arena_new(&request->arena, struct draft, post->count);
    for (size_t i = 0; i < post->count; i++)
        if (!read_as_caller(request, json_array_get(activities, i), &post->drafts[i]))
            return request_blame_item(request, post->list, i);
    return true;
}

static bool read_add(struct request *request, struct post *post)
{
    json_t *body = request->args[BODY].json;
    struct home *home = request_state(request, struct home);

    home->name = request->args[FEED].text;
    *post = (struct post){ request_state(request, struct draft), 1, NULL, home, 1, reply_with_one };
    /* An activity may have a custom field called `activities`. */
    if (json_given(body, "activities") != NULL && json_given(body, "verb") == NULL)
        return read_batch(request, json_given(body, "activities"), post);
    return check_object(request, "body", body) && read_as_caller(request, body, post->drafts);
}

static bool read_add_to_many(struct request *request, struct post *post)
{
    const json_t *body = request->args[0].json;
    struct draft *draft = request_state(request, struct draft);
    struct names feeds;

    if (!check_object(request, "body", body) || !read_feeds(request, body, "feeds", MANY_FEEDS_MAX, &feeds) ||
        !may_add_to_all(request, feeds) || !read_as_caller(request, json_given(body, "activity"), draft))
        return false;
    if (feeds.count == 0)
        return fail_field(&request->err, "feeds", "is required, and may not be empty");
    if (draft->to.count > 0)
        return fail_field(&request->err, "to", "cannot be used with add_to_many: name those feeds in feeds");
    struct home *homes = arena_new(&request->arena, struct home, feeds.count);
    for (size_t i = 0; i < feeds.count; i++)
        homes[i] = (struct home){ feeds.items[i], true };
    *post = (struct post){ draft, 1, NULL, homes, feeds.count, NULL };
    return true;
}

static void run_post(struct request *request, bool (*read)(struct request *request, struct post *post))
{
    struct post post = { 0 };

    if (read(request, &post))
        posting_run(request, post);
    else
        request_fail(request);
}

static void run_add(struct request *request)
{
    run_post(request, read_add);
}

static void run_add_to_many(struct request *request)
{
    run_post(request, read_add_to_many);
}

enum { REMOVE_ID = 1, BY_FOREIGN_ID };

static bool remove_activity(struct request *request, struct change *change)
{
    const struct arg_value *args = request->args;
    const char *own_group = args[FEED].group->own;
    g_autofree char *own =
        own_group != NULL ? g_strconcat(own_group, ":", feed_name_id(args[FEED].text), NULL) : NULL;
    const char *foreign_id = args[BY_FOREIGN_ID].flag ? args[REMOVE_ID].text : NULL;
    struct key key = KEY_BOTTOM;

    if (foreign_id == NULL && !check_id(request, "id", args[REMOVE_ID].text, &key))
        return false;
    change_remove(change, key, foreign_id, args[FEED].text, own);
    json_write_string(request_member(request, "removed"), slice_of(args[REMOVE_ID].text));
    return true;
}

const struct command post_commands[] = {
    { .name = "feed.add",
      .summary = "Add an activity, or a batch, to a feed. It reaches the feed, its `to` targets and their followers.",
      .run = run_add,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "feed/{group}/{id}" },
      .resource = "feed",
      .user_act = ACT_ADD,
      .args = { ARG_THE_FEED, ARG_THE_BODY("An activity, or {activities: [...]}.") } },
    { .name = "feed.add_to_many",
      .summary = "Add one activity to many feeds, and not to their followers.",
      .run = run_add_to_many,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "feed/add_to_many" },
      .resource = "feed",
      .user_act = ACT_ADD,
      .args = { ARG_THE_BODY("{activity, feeds}.") } },
    { .name = "feed.remove",
      .summary = "Remove an activity from a feed, and from the feeds that its add there reached.",
      .write = remove_activity,
      .method = METHOD_DELETE,
      .paths = { "feed/{group}/{id}/{activity*}" },
      .resource = "feed",
      .user_act = ACT_REMOVE,
      .args = {
          [FEED] = ARG_THE_FEED,
          [REMOVE_ID] = { "activity", ARG_TEXT, IN_PATH, .doc = "The activity's id, or its foreign id." },
          [BY_FOREIGN_ID] = { "foreign_id", ARG_FLAG, .doc = "Remove every activity with that foreign id." },
      } },
    { 0 },
};
