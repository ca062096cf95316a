#include "api/access.h"

#include "base/name.h"

/* Steps through a claim's comma list. */
static bool next_item(const char **rest, struct slice *item)
{
    if (**rest == '\0')
        return false;
    *item = (struct slice){ *rest, strcspn(*rest, ",") };
    *rest += item->length + ((*rest)[item->length] == ',');
    return true;
}

static bool claim_covers(const char *claim, const char *wanted)
{
    if (claim[0] == '*' && claim[1] == '\0')
        return true;
    for (struct slice item; next_item(&claim, &item);)
        if (slice_is(item, "*") || slice_is(item, wanted))
            return true;
    return false;
}

bool access_admits(struct request *request)
{
    static const char *const actions[] = {
        [METHOD_GET] = "read", [METHOD_POST] = "write", [METHOD_PUT] = "write", [METHOD_DELETE] = "delete"
    };
    const struct command *command = request->command;
    const struct token *token = request->token;
    struct error *err = &request->err;

    if (token == NULL)
        return command->may_be_public ||
               fail(err, ERROR_CREDENTIALS, "no credentials: send a token or the secret in Authorization");
    if (!token_is_current(token, clock_now(&request->engine->clock), err))
        return false;
    if (token->is_user)
        return command->user_act != ACT_NONE ||
               fail(err, ERROR_NOT_ALLOWED, "%s needs a server token", command->name);
    if (!claim_covers(token->resources, command->resource))
        return fail(err, ERROR_NOT_ALLOWED, "the token's resource does not cover \"%s\"", command->resource);
    return claim_covers(token->actions, actions[command->method]) ||
           fail(err, ERROR_NOT_ALLOWED, "the token's action does not cover \"%s\"", actions[command->method]);
}

const char *access_split_joined(struct request *request, struct slice joined)
{
    size_t longest = 0;

    for (size_t i = 0; i < request->config->group_count; i++) {
        const char *group = request->config->groups[i].name;
        size_t length = strlen(group);

        if (length > longest && length < joined.length && memcmp(joined.bytes, group, length) == 0)
            longest = length;
    }
    if (longest == 0)
        return NULL;
    char *feed = arena_alloc(&request->arena, joined.length + 2);
    memcpy(feed, joined.bytes, longest);
    feed[longest] = ':';
    memcpy(feed + longest + 1, joined.bytes + longest, joined.length - longest);
    return feed;
}

static bool is_scoped(const struct token *token)
{
    return token != NULL && !token->is_user && !claim_covers(token->feeds, "*");
}

bool access_in_scope(struct request *request, const char *feed)
{
    if (!is_scoped(request->token))
        return true;
    const char *rest = request->token->feeds;
    for (struct slice item; next_item(&rest, &item);)
        if (g_strcmp0(access_split_joined(request, item), feed) == 0)
            return true;
    return fail(&request->err, ERROR_NOT_ALLOWED, "the token's feed_id does not cover %s", feed);
}

bool access_covers_first_feed(struct request *request)
{
    const struct command *command = request->command;
    const char *feed = request->args[0].text;

    if (command->args[0].type == ARG_FEED && command->args[0].place == IN_PATH)
        return access_in_scope(request, feed) && access_allows(request, command->user_act, feed);
    return command->checks_scope || !is_scoped(request->token) ||
           fail(&request->err, ERROR_NOT_ALLOWED, "%s needs a token whose feed_id is \"*\"", command->name);
}

const char *access_user(const struct request *request)
{
    return request->token != NULL && request->token->is_user ? request->token->user : NULL;
}

bool access_allows_else(struct request *request, enum act act, const char *feed, bool otherwise)
{
    static const struct {
        const char *name;
        const char *phrase;
    } acts[] = {
        [ACT_READ] = { "read", "read" },
        [ACT_ADD] = { "add", "add to" },
        [ACT_REMOVE] = { "remove", "remove from" },
        [ACT_FOLLOW] = { "follow", "change the follows of" },
        [ACT_FOLLOWS] = { "follows", "see the follows of" },
        [ACT_EDIT] = { "edit", "edit" },
    };
    const char *user = access_user(request);
    struct policy *policy = request->engine->policy;
    enum verdict verdict = VERDICT_NONE;

    if (user == NULL)
        return true;
    if (policy_defines(policy, HOOK_AUTHORIZE)) {
        json_auto_t *claims = token_claims(request->token);

        verdict = policy_authorize(
            policy, &(struct access_facts){ user, claims, request->command->name, acts[act].name, feed },
            &request->err);
    }
    if (verdict == VERDICT_OVER_BUDGET)
        return false;
    return verdict == VERDICT_YES || (verdict == VERDICT_NONE && otherwise) ||
           fail(&request->err, ERROR_NOT_ALLOWED, "user %s may not %s %s", user, acts[act].phrase,
                feed ?: "this");
}

bool access_allows(struct request *request, enum act act, const char *feed)
{
    const char *user = access_user(request);

    if (user == NULL)
        return true;
    const struct group *group = config_group(request->config, feed);
    enum audience audience = group == NULL                           ? AUDIENCE_SERVER
                             : act == ACT_READ || act == ACT_FOLLOWS ? group->read
                                                                     : group->write;
    bool open_to_all = audience == AUDIENCE_ANY && (act == ACT_READ || act == ACT_ADD);
    return access_allows_else(request, act, feed,
                              open_to_all ||
                                  (audience != AUDIENCE_SERVER && strcmp(feed_name_id(feed), user) == 0));
}

bool access_reads_as_anyone(const struct request *request)
{
    return request->token != NULL && !request->token->is_user && !is_scoped(request->token);
}

bool access_is_user(struct request *request, const char *user)
{
    const char *own = access_user(request);

    return own == NULL || strcmp(own, user) == 0 ||
           fail(&request->err, ERROR_NOT_ALLOWED, "user %s may not act as %s", own, user);
}

bool access_reader(struct request *request, const char *named, const char *feed, const char **reader)
{
    const struct token *token = request->token;

    *reader = access_user(request);
    if (*reader != NULL || token == NULL)
        return true;
    *reader = is_scoped(token) ? NULL : named ?: token->user;
    if (*reader == NULL && feed != NULL && config_group(request->config, feed)->read == AUDIENCE_OWNER)
        *reader = feed_name_id(feed);
    return named == NULL || g_strcmp0(named, *reader) == 0 ||
           fail(&request->err, ERROR_NOT_ALLOWED,
                "a token that is scoped to a feed cannot name a reader (user_id)");
}
