#include "cli/subcommands.h"
#include "cli/triggers.h"
#include "server/server.h"

#include <signal.h>
#include <stdio.h>

static void announce(G_GNUC_UNUSED const struct api *api, const char *http, const char *tcp)
{
    printf("freshet: ready http=%s tcp=%s\n", http, tcp);
    fflush(stdout);
}

/* Each line fetches its own token, so that it works alone and no secret is printed. */
static void announce_with_examples(const struct api *api, const char *http, const char *tcp)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_canonicalize_filename(api->data_folder, NULL);
    g_autofree char *quoted_program = g_shell_quote(program ?: "freshet");
    g_autofree char *quoted_folder = g_shell_quote(folder);
    g_autofree char *curl =
        g_strdup_printf("curl -H \"Authorization: Bearer $(%s token --data %s)\" http://%s/api/v1.0/feed",
                        quoted_program, quoted_folder, http);

    printf(
        "freshet: ready http=%s tcp=%s\n\n"
        "In another terminal: ann posts, bob follows her, and bob reads his timeline.\n\n"
        "%s/user/ann/ -d '{\"actor\":\"ann\",\"verb\":\"post\",\"object\":\"note:1\",\"text\":\"Hello\"}'\n\n"
        "%s/timeline/bob/following/ -d '{\"target\":\"user:ann\"}'\n\n"
        "%s/timeline/bob/\n\n",
        http, tcp, curl, curl, curl);
    fflush(stdout);
}

int serve_main(int argc, char **argv)
{
    g_autofree char *config = NULL;
    g_autofree char *data = NULL;
    g_autofree char *http = NULL;
    g_autofree char *tcp = NULL;
    gboolean watch = FALSE;
    gboolean examples = FALSE;
    gboolean test_clock = FALSE;
    const GOptionEntry entries[] = {
        OPTION_CONFIG(&config),
        OPTION_DATA(&data),
        { "http", 0, 0, G_OPTION_ARG_STRING, &http, "Where HTTP listens (default: 127.0.0.1:7380)",
          "HOST:PORT" },
        { "tcp", 0, 0, G_OPTION_ARG_STRING, &tcp,
          "Where the Redis protocol listens (default: 127.0.0.1:7379)", "HOST:PORT" },
        { "watch", 0, 0, G_OPTION_ARG_NONE, &watch, "Reload when the configuration or a script is saved",
          NULL },
        { "test-clock", 0, 0, G_OPTION_ARG_NONE, &test_clock,
          "For tests: freeze the clock, and let POST /admin/clock move it", NULL },
        { "examples", 0, 0, G_OPTION_ARG_NONE, &examples, "Print curl lines that post, follow and read",
          NULL },
        { 0 },
    };
    struct error err;

    if (!cli_parse_options(
            "Serves feeds until SIGTERM, and reloads on SIGHUP. FRESHET_KEY and FRESHET_SECRET set\n"
            "the credentials; without them, a pair is generated into the data folder.",
            entries, argc, argv))
        return EXIT_USAGE;
    /* While there is no loop to take it, a request to reload must not end the process. */
    signal(SIGHUP, SIG_IGN);
    struct api *api = api_new(config, &err);
    if (api == NULL)
        return cli_fail(&err);
    struct event_base *base = server_new_loop();
    struct triggers *triggers = triggers_start(api, base, watch);
    api->serving = true;
    api->freezes_clock = test_clock;
    api_choose_folder(api, data);
    bool ok = server_run(
        api, base, &(struct server_options){ http, tcp, examples ? announce_with_examples : announce }, &err);
    triggers_free(triggers);
    api_free(api);
    event_base_free(base);
    return ok ? EXIT_SUCCESS : cli_fail(&err);
}
