#include "api/api.h"
#include "cli/subcommands.h"

#include <locale.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>

/* Read by jemalloc. A page gathers activities from all over the cache, and small pages would miss the TLB on
 * each. Without the thread, what a burst has freed stays resident for as long as the server is quiet. */
__attribute__((used)) const char *malloc_conf =
    "background_thread:true,thp:always,narenas:2,tcache_nslots_large:64";

static const struct {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} subcommands[] = {
    { "serve", serve_main, "serve feeds over HTTP and TCP" },
    { "check", check_main, "check the configuration and scripts, or replay recent data under them" },
    { "test", test_main, "run Lua tests of the scripts" },
    { "reload", reload_main, "make edited scripts and settings live, or go back" },
    { "status", status_main, "show what the server is doing" },
    { "token", token_main, "make a token" },
    { "reference", reference_main, "print the OpenAPI description or the command reference" },
    { "import", import_main, "import follows from a file" },
};

static void print_usage(FILE *out)
{
    fputs("Usage: freshet COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        fprintf(out, "  %-8s %s\n", subcommands[i].name, subcommands[i].summary);
    fputs("\nEach command takes --help. freshet --version prints the version.\n", out);
}

int main(int argc, char **argv)
{
    /* Only the character set: GLib's --help needs it, and numbers must print the same everywhere. */
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGPIPE, SIG_IGN);
    /* A limit on file size then fails the write, as a full disk does, and reads go on. */
    signal(SIGXFSZ, SIG_IGN);
    /* A data folder that somebody else made may be open to all; the files in it must not be. */
    umask(0077);
    if (sodium_init() < 0)
        return EXIT_FAILURE;
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        if (strcmp(argv[1], subcommands[i].name) == 0)
            return subcommands[i].main(argc - 1, argv + 1);
    if (strcmp(argv[1], "--version") == 0)
        puts("freshet " FRESHET_VERSION);
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0)
        print_usage(stdout);
    else
        return cli_misuse("unknown command \"%s\"", argv[1]);
    return EXIT_SUCCESS;
}
