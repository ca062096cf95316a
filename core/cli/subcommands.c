#include "cli/subcommands.h"

#include <stdio.h>

int cli_fail(const struct error *err)
{
    fprintf(stderr, "freshet: %s\n", err->detail);
    return EXIT_FAILURE;
}

int cli_misuse(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *complaint = g_strdup_vprintf(format, args);
    va_end(args);
    fprintf(stderr, "freshet: %s. See --help.\n", complaint);
    return EXIT_USAGE;
}

bool cli_parse(const char *usage, const char *description, const GOptionEntry *entries, int *argc,
               char ***argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_autoptr(GError) problem = NULL;
    g_autofree char *name = g_strconcat("freshet ", (*argv)[0], NULL);

    g_set_prgname(name);
    g_option_context_set_summary(context, description);
    g_option_context_add_main_entries(context, entries, NULL);
    if (g_option_context_parse(context, argc, argv, &problem))
        return true;
    cli_misuse("%s", problem->message);
    return false;
}
