/* `freshet reload` and `freshet status`: one command each to a running server. */
#include "cli/session.h"
#include "cli/subcommands.h"

#include <stdio.h>

static int ask_server(const char *data, const char *config, const char *const *words,
                      void (*print)(const json_t *reply))
{
    struct error err;
    struct session *session = session_connect(data, config, &err);
    json_auto_t *reply = session != NULL ? session_call(session, words, &err) : NULL;

    session_close(session);
    if (reply == NULL)
        return cli_fail(&err);
    json_object_del(reply, "duration");
    print(reply);
    return EXIT_SUCCESS;
}

static void print_outcome(const json_t *reply)
{
    size_t index = 0;
    const json_t *setting = NULL;

    printf("Reloaded: serving generation %lld.\n", json_integer_value(json_object_get(reply, "generation")));
    json_array_foreach(json_object_get(reply, "needs_restart"), index, setting)
        printf("The setting `%s` has changed, and needs a restart.\n", json_string_value(setting));
}

int reload_main(int argc, char **argv)
{
    g_autofree char *config = NULL;
    g_autofree char *data = NULL;
    gboolean previous = FALSE;
    const GOptionEntry entries[] = {
        { "previous", 0, 0, G_OPTION_ARG_NONE, &previous, "Go back to those that were live before", NULL },
        OPTION_DATA(&data),
        OPTION_CONFIG_FOR_DATA(&config),
        { 0 },
    };

    if (!cli_parse_options(
            "Has the server load its configuration and scripts again. If they fail to load, or\n"
            "fail on recent activities, it keeps the ones that it has.",
            entries, argc, argv))
        return EXIT_USAGE;
    return ask_server(data, config,
                      (const char *[]){ "SERVER.RELOAD", "PREVIOUS", previous ? "true" : "false", NULL },
                      print_outcome);
}

static void print_status(const json_t *reply)
{
    json_dumpf(reply, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    puts("");
}

int status_main(int argc, char **argv)
{
    g_autofree char *config = NULL;
    g_autofree char *data = NULL;
    const GOptionEntry entries[] = { OPTION_DATA(&data), OPTION_CONFIG_FOR_DATA(&config), { 0 } };

    if (!cli_parse_options("Prints the running server's caches, counters and scripts, as JSON.", entries,
                           argc, argv))
        return EXIT_USAGE;
    return ask_server(data, config, (const char *[]){ "SERVER.STATUS", NULL }, print_status);
}
