/* A page in a format that a plugin provides. `feed.get` reads it, so it passes the same gate. */
#include "api/access.h"
#include "api/arguments.h"
#include "base/json.h"
#include "base/name.h"
#include "script/inspect.h"

/* Those from LIMIT on are handed to `feed.get`, by name. */
enum { FEED, NAME, LIMIT, ID_LT, ID_LTE, ID_GT, ID_GTE, VERB, READER, ARG_COUNT };

static bool may_render(struct request *request)
{
    const struct policy *policy = request->engine->policy;
    const struct group *group = request->args[FEED].group;
    const char *name = request->args[NAME].text;

    if (request->token == NULL && (group->read != AUDIENCE_ANY || !policy_endpoint_is_public(policy, name)))
        return fail(&request->err, ERROR_CREDENTIALS,
                    "no credentials, and this is not a public endpoint of a feed that anyone may read");
    if (!policy_has_endpoint(policy, name)) {
        g_autofree char *known = policy_endpoint_names(policy);

        return fail(&request->err, ERROR_NOT_FOUND, "no plugin has an endpoint called \"%.100s\"; %s%s", name,
                    *known != '\0' ? "there are: " : "none is configured", known);
    }
    return group->kind == GROUP_FLAT ||
           fail_field(&request->err, "feed", "must be a flat feed, and %s is not", request->args[FEED].text);
}

/* The query of a page's `next`, less the API key that it starts with. */
static const char *next_query(const json_t *page)
{
    const char *after_key = strchr(json_string_value(json_object_get(page, "next")), '&');

    return after_key != NULL ? after_key + 1 : "";
}

static json_t *describe_page(struct request *request, json_t *page)
{
    const struct arg_value *args = request->args;
    const char *group = args[FEED].group->name;
    const char *id = feed_name_id(args[FEED].text);
    g_autofree char *escaped_id = g_uri_escape_string(id, NULL, FALSE);
    g_autofree char *path =
        g_strdup_printf(API_PREFIX "feed/%s/%s/as/%s", group, escaped_id, args[NAME].text);
    const char *reader = NULL;

    access_reader(request, args[READER].text, args[FEED].text, &reader);
    return json_pack("{s:{s:s, s:s, s:s}, s:o*, s:O, s:s, s:s}", "feed", "name", args[FEED].text, "group",
                     group, "id", id, "reader", reader != NULL ? json_pack("{s:s}", "id", reader) : NULL,
                     "activities", json_object_get(page, "results"), "next", next_query(page), "path", path);
}

static bool render(struct request *request, const GString *text, char content_type[CONTENT_TYPE_SIZE])
{
    json_auto_t *page = json_read_own((struct slice){ text->str, text->len });
    json_auto_t *facts = describe_page(request, page);

    request->reply = g_string_new(NULL);
    return policy_endpoint(request->engine->policy, request->args[NAME].text, facts, request->reply,
                           content_type, &request->err);
}

struct reading {
    struct request *outer;
    const struct request *inner;
};

static void on_page(void *context, const struct response *response)
{
    const struct reading *reading = context;
    struct request *request = reading->outer;
    g_autoptr(GString) page = response->body;
    char *content_type = arena_alloc(&request->arena, CONTENT_TYPE_SIZE);

    if (response->status >= 400)
        request_end(request, &reading->inner->err);
    else if (may_render(request) && render(request, page, content_type)) /* a reload may have come between */
        request_reply_as(request, content_type);
    else
        request_fail(request);
}

static bool bind_page(struct request *inner, const struct request *outer)
{
    bool ok = request_bind(inner, FEED, slice_of(outer->args[FEED].text));

    for (int i = LIMIT; ok && i < ARG_COUNT; i++)
        ok = request_bind(inner, command_arg_index(inner->command, slice_of(outer->command->args[i].name)),
                          slice_of(outer->args[i].text));
    return ok;
}

static void run_render(struct request *request)
{
    if (!may_render(request)) {
        request_fail(request);
        return;
    }
    struct reading *reading = request_state(request, struct reading);
    struct request *inner = request_new(request->api, on_page, reading);

    *reading = (struct reading){ request, inner };
    inner->command = command_named(slice_of("feed.get"));
    inner->token = request->token != NULL ? token_ref(request->token) : NULL;
    if (!bind_page(inner, request) || (inner->token == NULL && !arguments_convert(inner)))
        request_fail(inner);
    else if (inner->token != NULL)
        request_run(inner);
    else
        inner->command->run(inner); /* request_run would ask for the token that may_render has waived */
}

const struct command endpoint_commands[] = {
    { .name = "feed.render",
      .summary = "Read a page of a feed in a plugin's format, such as Atom.",
      .run = run_render,
      .method = METHOD_GET,
      .paths = { "feed/{group}/{id}/as/{name}" },
      .resource = "feed",
      .user_act = ACT_READ,
      .may_be_public = true,
      .args = {
          [FEED] = ARG_THE_FEED,
          [NAME] = { "name", ARG_TEXT, IN_PATH, .doc = "The endpoint, as its plugin names it." },
          [LIMIT] = ARG_LIMIT(1000),
          [ID_LT] = { "id_lt", ARG_TEXT, .doc = "Only what is older than this id." },
          [ID_LTE] = { "id_lte", ARG_TEXT, .doc = "Only this id and what is older." },
          [ID_GT] = { "id_gt", ARG_TEXT, .doc = "Only what is newer than this id." },
          [ID_GTE] = { "id_gte", ARG_TEXT, .doc = "Only this id and what is newer." },
          [VERB] = { "verb", ARG_LIST, .doc = "Only these verbs.", .max = 100 },
          [READER] = ARG_READER,
      } },
    { 0 },
};
