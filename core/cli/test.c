/* `freshet test`: runs an operator's Lua tests, each against a new server in this process. */
#include "api/call.h"
#include "base/json.h"
#include "cli/subcommands.h"
#include "notify/worker.h"
#include "script/suite.h"
#include "server/server.h"

#include <ftw.h>
#include <stdio.h>

/* 2030-01-01T00:00:00Z. */
#define CLOCK_AT_START (INT64_C(1893456000) * SECOND)

struct run {
    const char *config;
    struct api *api; /* of the test that is running */
    unsigned passed, failed;
};

/* ---- What the harness calls */

static char *as_word(const json_t *value)
{
    GString *word = g_string_new(json_string_value(value));

    if (!json_is_string(value))
        json_write(word, value);
    return g_string_free(word, FALSE);
}

/* Takes a token's claims, or false for the secret, then a command's words. Gives {status, body}. */
static json_t *call_command(void *context, const json_t *args, struct error *err)
{
    struct api *api = ((struct run *)context)->api;
    const json_t *claims = json_array_get(args, 0);
    g_autofree char *token = json_is_object(claims) ? token_sign(claims, api->credentials.secret) : NULL;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

    if (json_array_size(args) < 2) {
        fail(err, ERROR_INPUT, "it needs the name of a command");
        return NULL;
    }
    for (size_t i = 1; i < json_array_size(args); i++)
        g_ptr_array_add(words, as_word(json_array_get(args, i)));
    g_ptr_array_add(words, NULL);
    struct response response =
        api_call_and_wait(api, token ?: api->credentials.secret, (const char **)words->pdata);
    g_autoptr(GString) body = response.body;
    /* A plugin's endpoint may answer in another format. */
    json_t *value = json_loadb(body->str, body->len, 0, NULL) ?: json_string(body->str);
    return json_pack("{s:i, s:o?}", "status", response.status, "body", value);
}

/* Moves the clock on by a duration or to a time, if it is given one. Gives the time, or null for a bad move.
 */
static json_t *move_clock(void *context, const json_t *args, G_GNUC_UNUSED struct error *err)
{
    struct api *api = ((struct run *)context)->api;
    struct clock *clock = &api->engine->clock;
    const char *move = json_string_value(json_array_get(args, 0));
    int64_t amount = 0;
    char text[TIME_TEXT_SIZE] = "";

    if (json_array_size(args) > 0) {
        if (move != NULL && duration_parse(move, &amount))
            time_format(clock->frozen + amount, text);
        if (move == NULL || !time_parse(*text != '\0' ? text : move, &amount) || amount < clock->frozen)
            return json_null();
        clock->frozen = amount;
        worker_refresh(api->worker);
        api_wait(api);
    }
    return json_real((double)clock->frozen / SECOND);
}

/* ---- Running them */

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *file, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path);
}

static bool run_test(struct run *run, struct suite *suite, size_t index, struct error *err)
{
    g_autoptr(GError) problem = NULL;
    g_autofree char *folder = g_dir_make_tmp("freshet-test-XXXXXX", &problem);

    if (folder == NULL)
        return fail(err, ERROR_INTERNAL, "%s", problem->message);
    struct event_base *base = server_new_loop();
    bool ok = (run->api = api_new(run->config, err)) != NULL;
    if (ok) {
        api_choose_folder(run->api, folder);
        ok = api_open(run->api, base, err);
    }
    if (ok) {
        run->api->engine->clock.frozen = CLOCK_AT_START;
        run->api->worker = worker_new(run->api->engine, false);
        ok = suite_run(suite, index, err);
    }
    api_free(g_steal_pointer(&run->api));
    event_base_free(base);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return ok;
}

static void report(struct run *run, const char *name, const struct error *failure)
{
    if (failure == NULL) {
        run->passed++;
        printf("  ok    %s\n", name);
    } else {
        g_auto(GStrv) lines = g_strsplit(failure->detail, "\n", -1);

        run->failed++;
        printf("  FAIL  %s\n", name);
        for (char **line = lines; *line != NULL; line++)
            printf("        %s\n", *line);
    }
    fflush(stdout);
}

static void run_file(struct run *run, const char *path, const struct host *host)
{
    struct error err;
    const json_t *name = NULL;
    size_t index = 0;

    puts(path);
    struct suite *suite = suite_load(path, host, &err);
    if (suite != NULL && json_array_size(suite_names(suite)) == 0) {
        fail(&err, ERROR_INPUT, "it has no tests; write test(\"name\", function(app) ... end)");
        suite_free(g_steal_pointer(&suite));
    }
    if (suite == NULL) {
        report(run, "loading the file", &err);
        return;
    }
    json_array_foreach(suite_names(suite), index, name)
        report(run, json_string_value(name), run_test(run, suite, index, &err) ? NULL : &err);
    suite_free(suite);
}

int test_main(int argc, char **argv)
{
    static const struct host_function functions[] = { { "call", call_command },
                                                      { "clock", move_clock },
                                                      { 0 } };
    g_autofree char *config = NULL;
    const GOptionEntry entries[] = { OPTION_CONFIG(&config), { 0 } };
    struct error err;

    if (!cli_parse(
            "FILE...",
            "Runs Lua tests. Each gets an empty server with this configuration, and a stopped clock.\n\n"
            "  test(\"a follower sees a post\", function(app)\n"
            "    app:follow(\"timeline:bob\", \"user:ann\")\n"
            "    app:post(\"user:ann\", { object = \"note:1\" })\n"
            "    expect.equal(app:objects(\"timeline:bob\"), { \"note:1\" })\n"
            "  end)",
            entries, &argc, &argv))
        return EXIT_USAGE;
    if (argc < 2)
        return cli_misuse("expected freshet test FILE...");
    /* A broken configuration is one error, and not one for each test. */
    struct api *checked = api_new(config, &err);
    if (checked == NULL)
        return cli_fail(&err);
    struct run run = { .config = config };
    for (int i = 1; i < argc; i++)
        run_file(&run, argv[i], &(struct host){ checked->host.home, functions, &run });
    api_free(checked);
    printf("\n%u passed, %u failed\n", run.passed, run.failed);
    return run.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
