/* Following, unfollowing, and answering requests to follow. */
#include "api/access.h"
#include "api/arguments.h"
#include "api/following.h"
#include "base/json.h"

#define MANY_MAX 2500
#define FOLLOW_DATA_MAX 1024

#define ARG_COPY_LIMIT(where)                                                                          \
    {                                                                                                  \
        "activity_copy_limit", ARG_INTEGER, (where), .doc = "How many earlier activities come along.", \
                                                     .max = 1000, .fallback = COPY_LIMIT_DEFAULT       \
    }
#define ARG_KEEP_HISTORY                                                            \
    {                                                                               \
        "keep_history", ARG_FLAG, .doc = "Keep what the follow has brought so far." \
    }

static bool read_data(struct request *request, const json_t *data, struct slice *text)
{
    if (data == NULL)
        return true;
    if (!check_object(request, "data", data))
        return false;
    GString *json = request_own_text(request, g_string_new(NULL));
    json_write(json, data);
    *text = (struct slice){ json->str, json->len };
    return json->len <= FOLLOW_DATA_MAX ||
           fail_field(&request->err, "data", "has %zu bytes, and the limit is %d", json->len,
                      FOLLOW_DATA_MAX);
}

static const enum follow_outcome *add_follow(struct request *request, struct change *change,
                                             struct follow *follow, const json_t *data)
{
    if (!access_allows(request, ACT_READ, follow->target) || !read_data(request, data, &follow->data))
        return NULL;
    return following_add(request, change, follow, false);
}

enum { FEED, TARGET, COPY_LIMIT, DATA };

struct single_follow {
    struct request *request;
    const enum follow_outcome *outcome;
};

static void on_followed(struct change *change, void *context)
{
    const struct single_follow *single = context;

    if (*single->outcome == FOLLOW_REQUESTED || *single->outcome == FOLLOW_REQUESTED_AGAIN)
        append_text(request_member(single->request, "pending"), "true");
    request_end(single->request, &change->refusal);
}

static void run_follow(struct request *request)
{
    const struct arg_value *args = request->args;
    struct single_follow *single = request_state(request, struct single_follow);
    struct change *change = engine_change(request->engine);
    struct follow follow = { .source = args[FEED].text,
                             .target = args[TARGET].text,
                             .history = args[COPY_LIMIT].integer };

    *single = (struct single_follow){ request, add_follow(request, change, &follow, args[DATA].json) };
    request_submit(request, change, single->outcome != NULL, on_followed, single);
}

static bool unfollow(struct request *request, struct change *change)
{
    change_unfollow(change, request->args[0].text, request->args[1].text, request->args[2].flag);
    return true;
}

static bool approve(struct request *request, struct change *change)
{
    change_approve(change, request->args[1].text, request->args[0].text);
    return true;
}

static bool remove_follower(struct request *request, struct change *change)
{
    change_unfollow(change, request->args[1].text, request->args[0].text, false);
    return true;
}

static bool read_pair(struct request *request, const json_t *item, struct follow *follow)
{
    *follow = (struct follow){ 0 };
    return check_object(request, "follow", item) &&
           read_text(request, item, "source", true, &follow->source) &&
           read_text(request, item, "target", true, &follow->target) &&
           check_feed(request, "source", follow->source) != NULL &&
           check_feed(request, "target", follow->target) != NULL &&
           access_allows(request, ACT_FOLLOW, follow->source);
}

static bool follow_many(struct request *request, struct change *change)
{
    const json_t *items = request->args[0].json;
    struct arg copy_limit = ARG_COPY_LIMIT(IN_FIELD);
    struct follow follow;

    copy_limit.fallback = request->args[1].integer;
    if (!check_array(request, "body", items, MANY_MAX))
        return false;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        struct arg_value history = { 0 };

        /* Ruby's tests match the whole of this message, so it goes without the item's index. */
        if (!read_arg(request, item, &copy_limit, &history))
            return false;
        bool ok = read_pair(request, item, &follow);
        follow.history = history.integer;
        if (!ok || add_follow(request, change, &follow, json_given(item, "data")) == NULL)
            return request_blame_item(request, "body", i);
    }
    return true;
}

static bool has_unfollow_types(const json_t *item)
{
    const json_t *keep_history = json_given(item, "keep_history");

    return json_is_object(item) && (keep_history == NULL || json_is_boolean(keep_history)) &&
           (json_given(item, "source") == NULL || json_is_string(json_given(item, "source"))) &&
           (json_given(item, "target") == NULL || json_is_string(json_given(item, "target")));
}

/* Stream's words, which Ruby's tests match whole. */
static bool refuse_payload(struct request *request)
{
    fail(&request->err, ERROR_INPUT, "invalid request payload");
    g_strlcpy(request->err.field, "body", sizeof request->err.field);
    return false;
}

static bool unfollow_many(struct request *request, struct change *change)
{
    const json_t *items = request->args[0].json;
    struct follow follow;

    if (!json_is_array(items))
        return refuse_payload(request);
    if (!check_array(request, "body", items, MANY_MAX))
        return false;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);

        if (!has_unfollow_types(item))
            return refuse_payload(request);
        if (!read_pair(request, item, &follow))
            return request_blame_item(request, "body", i);
        change_unfollow(change, follow.source, follow.target, json_is_true(json_given(item, "keep_history")));
    }
    return true;
}

const struct command follow_commands[] = {
    { .name = "feed.follow",
      .summary = "Follow a flat feed. If a script holds it for approval, the reply has `pending`.",
      .run = run_follow,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "feed/{group}/{id}/following", "feed/{group}/{id}/follows" },
      .resource = "follower",
      .user_act = ACT_FOLLOW,
      .args = {
          [FEED] = ARG_THE_FEED,
          [TARGET] = { "target", ARG_FEED, IN_FIELD, .doc = "The feed to follow.", .required = true },
          [COPY_LIMIT] = ARG_COPY_LIMIT(IN_FIELD),
          [DATA] = { "data", ARG_JSON, IN_FIELD, .doc = "An object that the `include` hook sees." },
      } },
    { .name = "feed.unfollow",
      .summary = "Stop following a feed, or withdraw a request to.",
      .write = unfollow,
      .method = METHOD_DELETE,
      .paths = { "feed/{group}/{id}/following/{target}", "feed/{group}/{id}/follows/{target}" },
      .resource = "follower",
      .user_act = ACT_FOLLOW,
      .args = { ARG_THE_FEED, { "target", ARG_FEED, IN_PATH, .doc = "The followed feed." }, ARG_KEEP_HISTORY } },
    { .name = "feed.approve",
      .summary = "Approve a request to follow this feed.",
      .write = approve,
      .method = METHOD_PUT,
      .paths = { "feed/{group}/{id}/followers/{source}" },
      .resource = "follower",
      .user_act = ACT_FOLLOW,
      .args = { ARG_THE_FEED, { "source", ARG_FEED, IN_PATH, .doc = "The feed that asked." } } },
    { .name = "feed.remove_follower",
      .summary = "Remove a follower of this feed, or turn down its request.",
      .write = remove_follower,
      .method = METHOD_DELETE,
      .paths = { "feed/{group}/{id}/followers/{source}" },
      .resource = "follower",
      .user_act = ACT_FOLLOW,
      .args = { ARG_THE_FEED, { "source", ARG_FEED, IN_PATH, .doc = "The follower." } } },
    { .name = "feed.follow_many",
      .summary = "Make many follows, all or none.",
      .write = follow_many,
      .method = METHOD_POST,
      .paths = { "follow_many" },
      .resource = "follower",
      .user_act = ACT_FOLLOW,
      .args = { ARG_THE_BODY("An array of {source, target, activity_copy_limit, data}."), ARG_COPY_LIMIT(IN_QUERY) } },
    { .name = "feed.unfollow_many",
      .summary = "End many follows, all or none.",
      .write = unfollow_many,
      .method = METHOD_POST,
      .paths = { "unfollow_many" },
      .resource = "follower",
      .user_act = ACT_FOLLOW,
      .args = { ARG_THE_BODY("An array of {source, target, keep_history}.") } },
    { 0 },
};
