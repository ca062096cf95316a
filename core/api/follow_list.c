/* Lists and counts of follows. */
#include "api/access.h"
#include "api/arguments.h"
#include "base/json.h"
#include "store/follow_lists.h"

enum { FEED, LIMIT, OFFSET, FILTER, PENDING };

/* NULL for no list. */
static const char *as_json_array(struct request *request, const char *const *list)
{
    if (list == NULL)
        return NULL;
    GString *json = request_own_text(request, g_string_new(NULL));
    json_write_texts(json, list, list_length(list));
    return json->str;
}

static void write_follow(void *context, const struct follow_row *row)
{
    GString *out = context;

    reply_next_item(out);
    g_string_append_printf(out, "{\"feed_id\":\"%s\",\"target_id\":\"%s\",\"created_at\":", row->source,
                           row->target);
    reply_write_time(out, row->created_at);
    append_text(out, ",\"updated_at\":");
    reply_write_time(out, row->created_at);
    if (row->data.length > 0)
        g_string_append_printf(out, ",\"data\":%s", row->data.bytes);
    append_text(out, "}");
}

static void list(struct request *request, struct db *db, bool followers)
{
    const struct arg_value *args = request->args;
    struct follow_listing listing = { .feed = args[FEED].text,
                                      .followers = followers,
                                      .pending = args[PENDING].flag,
                                      .only = as_json_array(request, args[FILTER].list),
                                      .offset = args[OFFSET].integer,
                                      .limit = args[LIMIT].integer };
    GString *out = request_member(request, "results");

    append_text(out, "[");
    follows_list(db, &listing, write_follow, out);
    append_text(out, "]");
}

static void list_following(struct request *request, struct db *db)
{
    list(request, db, false);
}

static void list_followers(struct request *request, struct db *db)
{
    list(request, db, true);
}

enum { FOLLOWERS, FOLLOWING, FOLLOWERS_SLUGS, FOLLOWING_SLUGS };

static void count(struct request *request, struct db *db)
{
    const struct arg_value *args = request->args;
    GString *out = request_member(request, "results");

    for (int side = FOLLOWERS; side <= FOLLOWING; side++) {
        if (args[side].text == NULL)
            continue;
        const char *groups = as_json_array(request, args[FOLLOWERS_SLUGS + side].list);
        g_string_append_printf(out, "%s\"%s\":{\"feed\":\"%s\",\"count\":%ld}",
                               side == FOLLOWING && args[FOLLOWERS].text != NULL ? "," : "{",
                               request->command->args[side].name, args[side].text,
                               follows_count(db, args[side].text, side == FOLLOWERS, groups));
    }
    append_text(out, "}");
}

static void run_stats(struct request *request)
{
    const struct arg_value *args = request->args;
    bool ok = args[FOLLOWERS].text != NULL || args[FOLLOWING].text != NULL ||
              fail_field(&request->err, "followers", "is required, or else following");

    for (int side = FOLLOWERS; ok && side <= FOLLOWING; side++)
        ok = args[side].text == NULL || (access_in_scope(request, args[side].text) &&
                                         access_allows(request, ACT_FOLLOWS, args[side].text));
    if (ok)
        request_read(request, count);
    else
        request_fail(request);
}

#define LIST_ARGS                                                                                     \
    {                                                                                                 \
        [FEED] = ARG_THE_FEED, [LIMIT] = ARG_LIMIT(1000), [OFFSET] = ARG_OFFSET(100000000),           \
        [FILTER] = { "filter", ARG_LIST, .doc = "Only these feeds at the other end.", .max = 1000 },  \
        [PENDING] = { "pending", ARG_FLAG, .doc = "List the requests that await approval instead." }, \
    }

const struct command follow_list_commands[] = {
    { .name = "feed.following",
      .summary = "List the feeds that a feed follows, newest follow first.",
      .read = list_following,
      .method = METHOD_GET,
      .paths = { "feed/{group}/{id}/following", "feed/{group}/{id}/follows" },
      .resource = "follower",
      .user_act = ACT_FOLLOWS,
      .args = LIST_ARGS },
    { .name = "feed.followers",
      .summary = "List a feed's followers, newest follow first.",
      .read = list_followers,
      .method = METHOD_GET,
      .paths = { "feed/{group}/{id}/followers" },
      .resource = "follower",
      .user_act = ACT_FOLLOWS,
      .args = LIST_ARGS },
    { .name = "feed.stats",
      .summary = "Count followers and follows.",
      .run = run_stats,
      .method = METHOD_GET,
      .paths = { "stats/follow" },
      .resource = "follower",
      .user_act = ACT_FOLLOWS,
      .checks_scope = true,
      .args = {
          [FOLLOWERS] = { "followers", ARG_FEED, .doc = "The feed whose followers to count." },
          [FOLLOWING] = { "following", ARG_FEED, .doc = "The feed whose follows to count." },
          [FOLLOWERS_SLUGS] = { "followers_slugs", ARG_LIST, .doc = "Only followers in these groups.", .max = 100 },
          [FOLLOWING_SLUGS] = { "following_slugs", ARG_LIST, .doc = "Only follows of these groups.", .max = 100 },
      } },
    { 0 },
};
