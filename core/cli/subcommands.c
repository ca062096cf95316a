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

bool cli_parse_options(const char *description, const GOptionEntry *entries, int argc, char **argv)
{
    if (!cli_parse("", description, entries, &argc, &argv))
        return false;
    if (argc > 1)
        cli_misuse("%s takes no argument such as \"%s\"", argv[0], argv[1]);
    return argc == 1;
}

char *cli_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);

    for (const char *c = valid; *c != '\0'; c = g_utf8_next_char(c)) {
        gunichar character = g_utf8_get_char(c);
        if (g_unichar_isprint(character))
            g_string_append_unichar(out, character);
        else if (character == '\t')
            g_string_append(out, "\\t");
        else
            g_string_append_printf(out, "\\u%04x", character);
    }
    return g_string_free(out, false);
}
