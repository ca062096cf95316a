#include "api/reference.h"
#include "cli/subcommands.h"

#include <stdio.h>

int reference_main(int argc, char **argv)
{
    if (!cli_parse("openapi|commands",
                   "Prints the OpenAPI 3.1 description of the HTTP API, or the reference of all commands in "
                   "Markdown.",
                   (const GOptionEntry[]){ { 0 } }, &argc, &argv))
        return EXIT_USAGE;
    if (argc == 2 && strcmp(argv[1], "openapi") == 0) {
        json_auto_t *description = reference_openapi();

        json_dumpf(description, stdout, JSON_INDENT(1));
        putchar('\n');
    } else if (argc == 2 && strcmp(argv[1], "commands") == 0) {
        g_autoptr(GString) text = g_string_new(NULL);

        reference_write_commands(text);
        fputs(text->str, stdout);
    } else {
        return cli_misuse("say which reference: openapi or commands");
    }
    return EXIT_SUCCESS;
}
