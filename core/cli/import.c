/* `freshet import follows`: sends the pairs of a file to the engine in batches, and accounts for every row.
 */
#include "base/json.h"
#include "cli/pairs.h"
#include "cli/session.h"
#include "cli/subcommands.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The limits of FEED.IMPORT_FOLLOWS, less room for one more pair. */
#define BATCH_PAIRS 50000
#define BATCH_BYTES (2 * 1024 * 1024 - 4 * FEED_NAME_MAX)

#define LINES_SHOWN 5
#define BAR_WIDTH 30
#define LOG_INTERVAL (2 * G_USEC_PER_SEC)

#define USAGE "follows FILE"
#define DESCRIPTION                                                                                    \
    "Each line of FILE holds a follower, then the feed that it follows. A bare id means timeline:ID\n" \
    "on the left and user:ID on the right. FILE may be gzipped, and - is standard input.\n"            \
    "Each follow opens on the whole history. Importing a file again is safe.\n\n"                      \
    "Examples:\n"                                                                                      \
    "  freshet import follows edges.txt.gz\n"                                                          \
    "  freshet import follows follows.csv --data /var/lib/freshet\n"                                   \
    "  echo 'timeline:ann tag:rowing' | freshet import follows -"

/* The rows skipped for one cause. */
struct skipped {
    char *cause;
    char *example; /* about the first of them, or NULL */
    uint64_t count;
    uint64_t lines[LINES_SHOWN];
};

struct import {
    struct pairs *pairs;
    struct session *session;
    GString *batch;  /* a JSON array, not yet closed */
    GArray *lines;   /* the line of each pair in the batch */
    GArray *skipped; /* of struct skipped */
    struct pair first;
    uint64_t imported, present;
    bool lost; /* a row that may have meant a follow did not become one */
    int64_t started, logged;
};

/* What the engine's causes mean to the user. The last stands for any other. */
static const struct engine_cause {
    const char *name, *text;
    bool present, lost;
} engine_causes[] = {
    { "duplicate", "already following", .present = true },
    { "self", "a feed cannot follow itself", .lost = false },
    { "invalid", "not a possible follow", .lost = true },
    { "refused", "refused by a script", .lost = true },
};

static void clear_skipped(void *data)
{
    struct skipped *skipped = data;

    g_free(skipped->cause);
    g_free(skipped->example);
}

static void note_skipped(struct import *import, const char *cause, uint64_t line, const char *example)
{
    GArray *all = import->skipped;
    unsigned i = 0;

    while (i < all->len && strcmp(g_array_index(all, struct skipped, i).cause, cause) != 0)
        i++;
    if (i == all->len) {
        struct skipped fresh = { .cause = g_strdup(cause),
                                 .example = example ? cli_printable(example) : NULL };
        g_array_append_val(all, fresh);
    }
    struct skipped *skipped = &g_array_index(all, struct skipped, i);
    if (skipped->count < LINES_SHOWN)
        skipped->lines[skipped->count] = line;
    skipped->count++;
}

static void show_progress(struct import *import)
{
    double fraction = pairs_fraction_read(import->pairs);
    int64_t now = g_get_monotonic_time();
    bool terminal = isatty(STDERR_FILENO);

    if (!terminal && now - import->logged < LOG_INTERVAL)
        return;
    import->logged = now;
    if (terminal && fraction >= 0) {
        fputc('[', stderr);
        for (int i = 0; i < BAR_WIDTH; i++)
            fputc(i < fraction * BAR_WIDTH ? '#' : ' ', stderr);
        fputs("] ", stderr);
    }
    if (fraction >= 0)
        fprintf(stderr, "%3.0f%%, ", fraction * 100);
    fprintf(stderr, "%" PRIu64 " follows imported%c", import->imported, terminal ? '\r' : '\n');
}

static bool note_outcome(struct import *import, const json_t *reply, struct error *err)
{
    const json_t *skips = json_object_get(reply, "skipped"), *skip;
    json_int_t imported = json_integer_value(json_object_get(reply, "imported"));
    size_t i;

    if (imported + json_array_size(skips) != import->lines->len)
        return fail(err, ERROR_INTERNAL, "the server's reply does not account for every follow sent");
    import->imported += imported;
    json_array_foreach(skips, i, skip) {
        size_t index = json_integer_value(json_object_get(skip, "index"));
        const char *name = json_string_value(json_object_get(skip, "cause"));
        const struct engine_cause *cause = engine_causes;

        if (index >= import->lines->len)
            return fail(err, ERROR_INTERNAL, "the server's reply names a follow that was not sent");
        while (cause < engine_causes + G_N_ELEMENTS(engine_causes) - 1 && g_strcmp0(cause->name, name) != 0)
            cause++;
        import->present += cause->present;
        import->lost |= cause->lost;
        note_skipped(import, cause->text, g_array_index(import->lines, uint64_t, index),
                     cause->lost ? json_string_value(json_object_get(skip, "detail")) : NULL);
    }
    return true;
}

static bool send_batch(struct import *import, struct error *err)
{
    if (import->lines->len == 0)
        return true;
    append_text(import->batch, "]");

    const char *const words[] = { "FEED.IMPORT_FOLLOWS", import->batch->str, NULL };
    json_t *reply = session_call(import->session, words, err);
    bool ok = reply != NULL && note_outcome(import, reply, err);

    json_decref(reply);
    g_string_truncate(import->batch, 0);
    g_array_set_size(import->lines, 0);
    return ok;
}

static void add_to_batch(struct import *import, const struct pair *pair)
{
    if (import->first.line == 0)
        import->first = *pair;
    append_text(import->batch, import->lines->len == 0 ? "[\"" : ",\"");
    append_text(import->batch, pair->source);
    append_text(import->batch, "\",\"");
    append_text(import->batch, pair->target);
    append_text(import->batch, "\"");
    g_array_append_val(import->lines, pair->line);
}

static bool send_all(struct import *import, struct error *err)
{
    struct pair pair;

    while (pairs_next(import->pairs, &pair, err)) {
        if (pair.kind == PAIR_FOLLOW)
            add_to_batch(import, &pair);
        else
            note_skipped(import, pair.kind == PAIR_TITLE ? "a title above the header" : pair.cause, pair.line,
                         pair.sample);
        import->lost |= pair.kind == PAIR_MALFORMED;

        if (import->lines->len < BATCH_PAIRS && import->batch->len < BATCH_BYTES)
            continue;
        if (!send_batch(import, err))
            return false;
        show_progress(import);
    }
    return err->kind == ERROR_NONE && send_batch(import, err);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_summary(const struct import *import)
{
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    printf("Imported %" PRIu64 " follow%s in %.1f s.\n", import->imported, plural(import->imported),
           (double)(g_get_monotonic_time() - import->started) / G_USEC_PER_SEC);
    if (import->first.line != 0)
        printf("Line %" PRIu64 " was read as: %s follows %s.\n", import->first.line, import->first.source,
               import->first.target);

    for (unsigned i = 0; i < import->skipped->len; i++) {
        const struct skipped *skipped = &g_array_index(import->skipped, struct skipped, i);

        printf("Skipped %" PRIu64 ": %s (line%s", skipped->count, skipped->cause, plural(skipped->count));
        for (unsigned shown = 0; shown < MIN(skipped->count, LINES_SHOWN); shown++)
            printf("%s %" PRIu64, shown > 0 ? "," : "", skipped->lines[shown]);
        puts(skipped->count > LINES_SHOWN ? ", ...)" : ")");
        if (skipped->example != NULL)
            printf("  line %" PRIu64 ": %s\n", skipped->lines[0], skipped->example);
    }
    fflush(stdout);
}

static bool import_follows(struct import *import, struct error *err)
{
    bool finished = send_all(import, err);

    if (finished || import->imported > 0)
        print_summary(import);
    if (!finished) {
        struct error cause = *err;
        return fail(err, cause.kind, "%s\n  The import stopped there. It is safe to run again once fixed.",
                    cause.detail);
    }
    if (import->imported + import->present == 0)
        return fail(err, ERROR_INPUT, "no usable follows found");
    if (import->lost)
        return fail(err, ERROR_INPUT, "some lines were not imported. Fix them, then import the file again.");
    return true;
}

static int run(const char *path, const char *data, const char *config)
{
    struct error err = { 0 };
    int64_t now = g_get_monotonic_time();
    g_autoptr(GString) batch = g_string_new(NULL);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) skipped = g_array_new(false, false, sizeof(struct skipped));
    struct import import = {
        .batch = batch, .lines = lines, .skipped = skipped, .started = now, .logged = now
    };

    g_array_set_clear_func(skipped, clear_skipped);
    /* The file comes first, so that a wrong one leaves no data folder behind. */
    import.pairs = pairs_open(path, &err);
    if (import.pairs != NULL)
        import.session = session_open(data, config, &err);
    bool ok = import.session != NULL && import_follows(&import, &err);

    session_close(import.session);
    pairs_close(import.pairs);
    return ok ? EXIT_SUCCESS : cli_fail(&err);
}

int import_main(int argc, char **argv)
{
    g_autofree char *data = NULL;
    g_autofree char *config = NULL;
    const GOptionEntry entries[] = { OPTION_DATA(&data), OPTION_CONFIG(&config), G_OPTION_ENTRY_NULL };

    if (!cli_parse(USAGE, DESCRIPTION, entries, &argc, &argv))
        return EXIT_USAGE;
    if (argc != 3 || strcmp(argv[1], "follows") != 0)
        return cli_misuse("expected freshet import " USAGE);
    return run(argv[2], data, config);
}
