#include "cli/pairs.h"

#include "base/text.h"
#include "cli/columns.h"

#include <inttypes.h>

/* How far to look for a header, and how many opening comments may name the columns. */
#define LOOKAHEAD_ROWS 20
#define LOOKAHEAD_COMMENTS 200

struct pairs {
    struct rows *rows;
    struct columns columns;
    GArray *ahead; /* of struct row, each owning its text */
    unsigned replayed;
    GPtrArray *cells;
};

static void clear_row(void *row)
{
    g_free(((struct row *)row)->text);
}

static bool look_ahead(struct pairs *pairs, struct error *err)
{
    unsigned kept = 0, comments = 0;
    struct row row;

    while (kept < LOOKAHEAD_ROWS && rows_next(pairs->rows, &row, err)) {
        if (row.comment && comments++ >= LOOKAHEAD_COMMENTS)
            continue;
        kept += !row.comment;
        row.text = g_strdup(row.text);
        g_array_append_val(pairs->ahead, row);
    }
    return err->kind == ERROR_NONE &&
           columns_find(&pairs->columns, (struct row *)(void *)pairs->ahead->data, pairs->ahead->len, err);
}

struct pairs *pairs_open(const char *path, struct error *err)
{
    struct pairs *pairs = g_new0(struct pairs, 1);

    *err = (struct error){ 0 };
    pairs->cells = g_ptr_array_new();
    pairs->ahead = g_array_new(false, false, sizeof(struct row));
    g_array_set_clear_func(pairs->ahead, clear_row);
    pairs->rows = rows_open(path, err);
    if (pairs->rows != NULL && look_ahead(pairs, err))
        return pairs;
    pairs_close(pairs);
    return NULL;
}

void pairs_close(struct pairs *pairs)
{
    if (pairs == NULL)
        return;
    rows_close(pairs->rows);
    g_array_unref(pairs->ahead);
    g_ptr_array_unref(pairs->cells);
    g_free(pairs);
}

double pairs_fraction_read(const struct pairs *pairs)
{
    return rows_fraction_read(pairs->rows);
}

/* Writes the feed that `cell` names, or says why it names none. */
static const char *name_feed(const char *cell, const char *prefix, char name[FEED_NAME_MAX + 1])
{
    static const char *const placeholders[] = { "",   "-",    "NULL", "null", "undefined", "None",
                                                "NA", "#N/A", "N/A",  "NaN",  "\\N",       NULL };

    if (!g_ascii_isdigit(*cell) && g_strv_contains(placeholders, cell))
        return "an id is empty, or a placeholder such as NULL";
    if (strchr(cell, ':') != NULL)
        prefix = "";
    if (strlen(prefix) + strlen(cell) > FEED_NAME_MAX)
        return "a feed name is longer than " G_STRINGIFY(FEED_NAME_MAX) " bytes";
    g_stpcpy(g_stpcpy(name, prefix), cell);
    if (feed_name_valid(name)) {
        gunichar first = g_utf8_get_char(cell);
        return first >= 0xFF10 && first <= 0xFF19
                   ? "an id has full-width digits; use 0 to 9, or write group:id"
                   : NULL;
    }
    if (!g_utf8_validate(cell, -1, NULL))
        return "not UTF-8; save the file in that encoding";
    if (g_ascii_isdigit(*cell) && cell[strspn(cell, "0123456789.,' Ee+")] == '\0')
        return "an id is formatted as a number, as by a spreadsheet; export the column as text";
    return "not a feed: write id or group:id, in letters, digits, _ and -";
}

static bool next_row(struct pairs *pairs, struct row *row, struct error *err)
{
    do {
        if (pairs->replayed < pairs->ahead->len)
            *row = g_array_index(pairs->ahead, struct row, pairs->replayed++);
        else if (!rows_next(pairs->rows, row, err))
            return false;
    } while (row->comment || row->line == pairs->columns.header_line);
    return true;
}

/* The role of the first cell, if the two are column names that mean opposite things. */
static enum column_role header_order(const char *const cells[2])
{
    enum column_role first = column_role(cells[0]);
    enum column_role second = first != ROLE_NONE ? column_role(cells[1]) : ROLE_NONE;

    if (second == ROLE_NONE || first == second)
        return ROLE_NONE;
    return first == ROLE_SOURCE || second == ROLE_TARGET ? ROLE_SOURCE : ROLE_TARGET;
}

bool pairs_next(struct pairs *pairs, struct pair *pair, struct error *err)
{
    const char *cells[2];
    enum column_role order;
    struct row row;

    /* Files joined end to end repeat their header. */
    do {
        if (!next_row(pairs, &row, err))
            return false;
        bool several_lines = strchr(row.text, '\n') != NULL;
        g_strlcpy(pair->sample, row.text, sizeof pair->sample);
        pair->line = row.line;
        pair->cause = columns_pick(&pairs->columns, row.text, pairs->cells, cells);
        if (several_lines && row.line > pairs->columns.header_line &&
            (pair->cause != NULL || strchr(cells[0], '\n') != NULL || strchr(cells[1], '\n') != NULL))
            return fail(err, ERROR_INPUT, "line %" PRIu64 " opens a quote that swallows the lines after it",
                        row.line);
        order = pair->cause == NULL ? header_order(cells) : ROLE_NONE;
    } while (order == ROLE_SOURCE);

    if (order == ROLE_TARGET)
        return fail(err, ERROR_INPUT,
                    "line %" PRIu64 " is a header that reverses the columns of the lines above it. "
                    "Import the two parts separately.",
                    row.line);
    if (pair->cause == NULL)
        pair->cause = name_feed(cells[0], "timeline:", pair->source);
    if (pair->cause == NULL)
        pair->cause = name_feed(cells[1], "user:", pair->target);

    if (row.line > pairs->columns.header_line) {
        pair->kind = pair->cause == NULL ? PAIR_FOLLOW : PAIR_MALFORMED;
    } else {
        pair->kind = pair->cause == NULL ? PAIR_MALFORMED : PAIR_TITLE;
        pair->cause = "above the header, so either a title or a follow; move it, or start it with #";
    }
    return true;
}
