#include "api/api.h"
#include "api/command.h"
#include "base/name.h"
#include "cli/subcommands.h"

#include <stdio.h>

static int print_token(const json_t *claims, const char *config, const char *data)
{
    struct error err;
    g_autofree char *folder = api_find_folder(data, config, &err);
    struct credentials credentials;

    if (folder == NULL || !credentials_load(&credentials, folder, false, &err))
        return cli_fail(&err);
    g_autofree char *token = token_sign(claims, credentials.secret);
    puts(token);
    credentials_clear(&credentials);
    return EXIT_SUCCESS;
}

/* Stream's scoped tokens join the group and the id with nothing between. */
static json_t *server_claims(const char *feed, const char *resource, const char *action)
{
    g_autofree char *joined =
        feed != NULL ? g_strdup_printf("%.*s%s", (int)strcspn(feed, ":"), feed, feed_name_id(feed)) : NULL;

    return json_pack("{s:s, s:s, s:s}", "resource", resource ?: "*", "action", action ?: "*", "feed_id",
                     joined ?: "*");
}

static bool is_resource(const char *name)
{
    for_each_command(command)
        if (g_strcmp0(command->resource, name) == 0)
            return true;
    return false;
}

static bool is_action(const char *name)
{
    return g_strv_contains((const char *[]){ "read", "write", "delete", NULL }, name);
}

/* A misspelt scope would make a token that is refused everywhere. */
static bool is_list_of(const char *list, bool (*is_known)(const char *name))
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);

    for (char **name = names; *name != NULL; name++)
        if (strcmp(*name, "*") != 0 && !is_known(*name))
            return false;
    return *names != NULL;
}

int token_main(int argc, char **argv)
{
    g_autofree char *config = NULL;
    g_autofree char *data = NULL;
    g_autofree char *user = NULL;
    g_autofree char *feed = NULL;
    g_autofree char *resource = NULL;
    g_autofree char *action = NULL;
    g_autofree char *expires = NULL;
    const GOptionEntry entries[] = {
        { "user", 0, 0, G_OPTION_ARG_STRING, &user, "Make a user token", "ID" },
        { "feed", 0, 0, G_OPTION_ARG_STRING, &feed, "Scope a server token to one feed", "GROUP:ID" },
        { "resource", 0, 0, G_OPTION_ARG_STRING, &resource, "Scope it to resources, such as feed,follower",
          "LIST" },
        { "action", 0, 0, G_OPTION_ARG_STRING, &action, "Scope it to some of read,write,delete", "LIST" },
        { "expires", 0, 0, G_OPTION_ARG_STRING, &expires, "Let it expire, such as after 1h or 30d", "TIME" },
        OPTION_CONFIG_FOR_DATA(&config),
        OPTION_DATA(&data),
        { 0 },
    };
    int64_t lifetime = 0;

    if (!cli_parse("",
                   "Prints a token. With no options it is a server token, which may do anything.\n\n"
                   "  freshet token --user ann --expires 1h\n  freshet token --feed user:ann --action read",
                   entries, &argc, &argv))
        return EXIT_USAGE;
    if (argc > 1)
        return cli_misuse("token takes no argument such as \"%s\"; for a user token, write --user ID",
                          argv[1]);
    if (user != NULL && (feed != NULL || resource != NULL || action != NULL))
        return cli_misuse("--user cannot be combined with --feed, --resource or --action");
    if (user != NULL && (*user == '\0' || strcmp(user, "*") == 0))
        return cli_misuse("--user must name a user");
    if (feed != NULL && !feed_name_valid(feed))
        return cli_misuse("--feed must be a feed such as user:ann, not \"%s\"", feed);
    if (resource != NULL && !is_list_of(resource, is_resource))
        return cli_misuse("--resource must list resources such as feed,follower,activities, not \"%s\"",
                          resource);
    if (action != NULL && !is_list_of(action, is_action))
        return cli_misuse("--action must list some of read,write,delete, not \"%s\"", action);
    if (expires != NULL && !duration_parse(expires, &lifetime))
        return cli_misuse("--expires must be a time such as 90s, 1h or 30d, not \"%s\"", expires);
    json_auto_t *claims =
        user != NULL ? json_pack("{s:s}", "user_id", user) : server_claims(feed, resource, action);
    if (expires != NULL)
        json_object_set_new(claims, "exp", json_integer((g_get_real_time() + lifetime) / SECOND));
    return print_token(claims, config, data);
}
