/* The subcommands, and what they share. Each gets its own name as argv[0], and returns the exit code. */
#pragma once

#include "base/error.h"

#include <glib.h>

#define EXIT_USAGE 2

int serve_main(int argc, char **argv);
int check_main(int argc, char **argv);
int test_main(int argc, char **argv);
int reload_main(int argc, char **argv);
int status_main(int argc, char **argv);
int reference_main(int argc, char **argv);
int token_main(int argc, char **argv);
int import_main(int argc, char **argv);

/* Prints the error, and returns 1. */
int cli_fail(const struct error *err);

/* Prints the complaint, and returns EXIT_USAGE. */
int cli_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Takes the options out of the arguments. Prints the problem itself. */
bool cli_parse(const char *usage, const char *description, const GOptionEntry *entries, int *argc,
               char ***argv);

/* For a subcommand that takes nothing else. */
bool cli_parse_options(const char *description, const GOptionEntry *entries, int argc, char **argv);

/* A copy of users' text that cannot steer the terminal. */
char *cli_printable(const char *text);

#define OPTION_CONFIG_FOR_DATA(variable)                                                                   \
    {                                                                                                      \
        "config", 0, 0, G_OPTION_ARG_FILENAME, (variable), "Take the data folder from this configuration", \
            "FILE"                                                                                         \
    }
#define OPTION_CONFIG(variable)                                                                            \
    {                                                                                                      \
        "config", 0, 0, G_OPTION_ARG_FILENAME, (variable), "The configuration (default: the shipped one)", \
            "FILE"                                                                                         \
    }
#define OPTION_DATA(variable)                                                                               \
    {                                                                                                       \
        "data", 0, 0, G_OPTION_ARG_FILENAME, (variable), "The data folder (default: ./freshet-data)", "DIR" \
    }
