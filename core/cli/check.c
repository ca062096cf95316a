/* `freshet check`: whether the configuration and scripts load, and with --replay what they would change. */
#include "api/api.h"
#include "api/host.h"
#include "base/json.h"
#include "cli/session.h"
#include "cli/subcommands.h"

#include <stdio.h>

static const char *text_at(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static long long integer_at(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static void print_script(const json_t *script)
{
    g_autoptr(GString) line = g_string_new(text_at(script, "name"));
    const json_t *options = json_object_get(script, "options");
    const char *separator = ": ";
    const char *hook = NULL;
    const json_t *calls = NULL;

    if (json_object_size(options) > 0)
        json_write(g_string_append_c(line, ' '), options);
    json_object_foreach(json_object_get(script, "hooks"), hook, calls) {
        g_string_append_printf(line, "%s%s", separator, hook);
        separator = ", ";
    }
    printf("  %s\n", line->str);
}

static int check(const char *config_path)
{
    struct error err;
    struct api *api = api_new(config_path, &err);

    if (api == NULL)
        return cli_fail(&err);
    const struct config *config = policy_config(api->policy);
    g_autofree char *memory = g_format_size_full(config->memory, G_FORMAT_SIZE_IEC_UNITS);
    json_auto_t *scripts = policy_report(api->policy);

    printf("%s is valid.\nMemory: %s\nFeed groups:\n", api->config_path, memory);
    for (const struct group *group = config->groups; group < config->groups + config->group_count; group++)
        printf("  %s: %s, read by %s, written by %s%s%s\n", group->name, group_kind_names[group->kind],
               audience_names[group->read], audience_names[group->write],
               group->own != NULL ? ", includes its own " : "", group->own ?: "");
    puts(json_array_size(scripts) > 0 ? "Scripts and plugins, in order:" : "No scripts or plugins.");
    for (size_t i = 0; i < json_array_size(scripts); i++)
        print_script(json_array_get(scripts, i));
    api_free(api);
    return EXIT_SUCCESS;
}

/* A script's reasons may quote what users wrote, which must not steer the terminal. */
static void print_detail(const char *subject, const char *detail)
{
    g_autofree char *printable = cli_printable(detail);

    printf("  %s: %s\n", subject, printable);
}

static void print_differences(const json_t *differences)
{
    static const char *const headings[][2] = {
        { "rejected", "Activities now rejected" },
        { "accepted", "Activities no longer rejected" },
        { "hidden", "Activities now hidden" },
        { "shown", "Activities no longer hidden" },
        { "rerouted", "Activities routed differently" },
        { "regrouped", "Activities grouped differently" },
        { "follows_rejected", "Follows now rejected" },
        { "follows_accepted", "Follows no longer rejected" },
        { "follows_changed", "Follows on other terms" },
        { "pulled", "Feeds that flip from push to pull" },
        { "pushed", "Feeds that flip from pull to push" },
    };
    bool any = false;

    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++) {
        const json_t *found = json_object_get(differences, headings[i][0]);
        const json_t *example = NULL;
        size_t shown = 0;

        if (integer_at(found, "count") == 0)
            continue;
        any = true;
        printf("\n%s: %lld\n", headings[i][1], integer_at(found, "count"));
        json_array_foreach(json_object_get(found, "examples"), shown, example)
            print_detail(text_at(example, "subject"), text_at(example, "detail"));
    }
    if (!any)
        puts("\nNo differences.");
}

/* Returns how many calls failed. */
static long long print_costs(const char *heading, const json_t *scripts)
{
    long long failures = 0;
    const json_t *script = NULL;
    size_t index = 0;

    if (json_array_size(scripts) > 0)
        printf("\n%-50s %8s %10s %8s\n", heading, "calls", "mean us", "failures");
    json_array_foreach(scripts, index, script) {
        const char *name = NULL;
        const json_t *hook = NULL;

        json_object_foreach(json_object_get(script, "hooks"), name, hook) {
            g_autofree char *label = g_strdup_printf("%s %s", text_at(script, "name"), name);

            printf("  %-48s %8lld %10.2f %8lld\n", label, integer_at(hook, "calls"),
                   json_number_value(json_object_get(hook, "mean_us")), integer_at(hook, "failures"));
            if (integer_at(hook, "failures") > 0)
                print_detail("  last failure", text_at(hook, "last_error"));
            failures += integer_at(hook, "failures");
        }
    }
    return failures;
}

/* A server loads only its own configuration, so that no token can make it read other files. */
static bool replay_in(struct session *session, const char *count, const char *config, struct error *err)
{
    json_auto_t *status = session_call(session, (const char *[]){ "SERVER.STATUS", NULL }, err);
    g_autofree char *wanted = config != NULL ? realpath(config, NULL) : NULL;

    if (status == NULL)
        return false;
    g_autofree char *used = realpath(text_at(status, "config"), NULL);
    if (config != NULL && g_strcmp0(wanted, used) != 0)
        return fail(err, ERROR_INPUT, "the running server replays its own configuration, %s, and not %s",
                    text_at(status, "config"), config);
    json_auto_t *report =
        session_call(session, (const char *[]){ "SERVER.REPLAY", "LIMIT", count, NULL }, err);
    if (report == NULL)
        return false;

    printf("Replayed the newest activities (%lld) and follows (%lld) under %s.\n%s\n",
           integer_at(report, "activities"), integer_at(report, "follows"), text_at(status, "config"),
           strcmp(text_at(report, "compared_with"), "live") == 0
               ? "Compared with the live scripts."
               : "No server is running, so there are no live scripts. Compared with what is stored:\n"
                 "everything accepted and visible, and routed as it is.");
    print_differences(json_object_get(report, "differences"));
    long long failures = print_costs("Edited hooks", json_object_get(report, "scripts"));
    print_costs("Live hooks", json_object_get(report, "live_scripts"));
    fflush(stdout);
    return failures == 0 ||
           fail(err, ERROR_INPUT, "the edited hooks failed in %lld of their calls", failures);
}

static int replay(const char *count, const char *data, const char *config)
{
    struct error err;
    g_autofree char *folder = api_find_folder(data, config, &err);

    if (folder == NULL)
        return cli_fail(&err);
    g_autofree char *database = g_build_filename(folder, STORE_FILE, NULL);
    if (!g_file_test(database, G_FILE_TEST_EXISTS)) {
        fail(&err, ERROR_INPUT, "%s holds no data to replay; pass the server's folder as --data", folder);
        return cli_fail(&err);
    }
    struct session *session = session_open(folder, config, &err);
    bool ok = session != NULL && replay_in(session, count, config, &err);
    session_close(session);
    return ok ? EXIT_SUCCESS : cli_fail(&err);
}

int check_main(int argc, char **argv)
{
    g_autofree char *config = NULL;
    g_autofree char *data = NULL;
    g_autofree char *count = NULL;
    const GOptionEntry entries[] = {
        OPTION_CONFIG(&config),
        { "replay", 0, 0, G_OPTION_ARG_STRING, &count, "Try them on the newest N activities and follows",
          "N" },
        OPTION_DATA(&data),
        { 0 },
    };

    if (!cli_parse_options(
            "Loads the configuration and scripts, and says what is wrong or what they hold.\n"
            "With --replay, reports what they would reject, hide or route differently from the\n"
            "live ones, and what each hook costs. It changes nothing.",
            entries, argc, argv))
        return EXIT_USAGE;
    if (count == NULL)
        return data == NULL ? check(config)
                            : cli_misuse("--data goes with --replay; name the file as --config");
    if (!g_ascii_string_to_unsigned(count, 10, 1, REPLAY_MAX, NULL, NULL))
        return cli_misuse("--replay must be a number from 1 to %d, not \"%s\"", REPLAY_MAX, count);
    return replay(count, data, config);
}
