#include "cli/columns.h"

#include "base/text.h"

#include <inttypes.h>

#define HEADER_ADVICE "name the columns in a header: source for the follower, target for the followed"

/* One of the first rows, split at its own separator. */
struct sample {
    uint64_t line;
    char *text;
    char separator;
    GPtrArray *cells;
    unsigned filled;   /* cells that are not empty */
    unsigned first[2]; /* where the first two of them are */
};

enum column_role column_role(const char *name)
{
    static const char *const sources[] = { "source", "src", "from", "follower", "subscriber", "fan", NULL };
    static const char *const targets[] = { "target",   "dst",      "dest",      "destination",
                                           "to",       "followee", "following", "follows",
                                           "followed", "leader",   NULL };
    static const char *const fillers[] = { "s", "id", "name", "node", "user", "account", "feed" };
    char word[32];
    size_t length = 0;

    for (const char *c = name; *c != '\0'; c++) {
        if (g_ascii_isalpha(*c) && length < sizeof word - 1)
            word[length++] = g_ascii_tolower(*c);
        else if (strchr(" _-.", *c) == NULL)
            return ROLE_NONE;
    }
    word[length] = '\0';

    /* "FromNodeId" comes down to "from", and "user_id" to nothing. */
    for (size_t i = 0; length > 0; i++) {
        if (g_strv_contains(sources, word))
            return ROLE_SOURCE;
        if (g_strv_contains(targets, word))
            return ROLE_TARGET;
        while (i < G_N_ELEMENTS(fillers) && !g_str_has_suffix(word, fillers[i]))
            i++;
        if (i == G_N_ELEMENTS(fillers))
            break;
        length -= strlen(fillers[i]);
        word[length] = '\0';
        if (length == 0 && i > 0)
            return ROLE_EITHER;
    }
    return ROLE_NONE;
}

static bool is_blank(char separator)
{
    return separator == ' ' || separator == '\t';
}

/* Without a header to line up with, tabs may be there only to align the text. */
static void drop_empty_cells(GPtrArray *cells)
{
    for (unsigned i = cells->len; i-- > 0;)
        if (*(char *)cells->pdata[i] == '\0')
            g_ptr_array_remove_index(cells, i);
}

static struct sample sample_of(const struct row *row)
{
    struct sample sample = { .line = row->line,
                             .text = g_strdup(row->text),
                             .separator = row_separator(row->text),
                             .cells = g_ptr_array_new() };

    if (!row_split(sample.text, sample.separator, sample.cells))
        g_ptr_array_set_size(sample.cells, 0);
    for (unsigned i = 0; i < sample.cells->len; i++)
        if (*(char *)sample.cells->pdata[i] != '\0' && sample.filled++ < 2)
            sample.first[sample.filled - 1] = i;
    return sample;
}

static void sample_clear(void *data)
{
    struct sample *sample = data;

    g_free(sample->text);
    g_ptr_array_unref(sample->cells);
}

/* Counts the columns of each role, and notes the last of each. */
static void count_roles(const struct sample *sample, unsigned count[4], unsigned where[4])
{
    for (unsigned i = 0; i < sample->cells->len; i++) {
        enum column_role role = column_role(sample->cells->pdata[i]);
        count[role]++;
        where[role] = i;
    }
}

static bool read_header(const struct sample *sample, struct columns *columns)
{
    unsigned count[4] = { 0 }, where[4] = { 0 };

    count_roles(sample, count, where);
    /* Of "user_id, follower_id", one name settles both. */
    if (sample->filled == 2 && count[ROLE_EITHER] == 1 && count[ROLE_SOURCE] + count[ROLE_TARGET] == 1) {
        enum column_role missing = count[ROLE_SOURCE] == 0 ? ROLE_SOURCE : ROLE_TARGET;
        count[missing] = 1;
        where[missing] = where[ROLE_EITHER];
    }
    if (count[ROLE_SOURCE] != 1 || count[ROLE_TARGET] != 1)
        return false;
    *columns = (struct columns){ sample->separator, where[ROLE_SOURCE], where[ROLE_TARGET],
                                 sample->cells->len, sample->line };
    return true;
}

static bool find_header(const struct sample *samples, size_t count, struct columns *columns)
{
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &samples[i], *next = &samples[MIN(i + 1, count - 1)];
        /* "Follows from May to June" is a title. */
        bool prose = sample->separator == ' ' && sample->filled > 2 &&
                     (!is_blank(next->separator) || next->filled != sample->filled);

        if (!prose && read_header(sample, columns))
            return true;
    }
    return false;
}

/* Whether every cell could be a word of a heading, rather than a number or a full feed name. */
static bool only_words(const struct sample *sample)
{
    for (unsigned i = 0; i < sample->cells->len; i++) {
        const char *cell = sample->cells->pdata[i];
        if (g_ascii_isdigit(*cell) || (strchr(cell, ':') != NULL && strchr(cell, ' ') == NULL))
            return false;
    }
    return sample->filled > 0;
}

static bool is_number_or_feed(const char *cell)
{
    return cell[strspn(cell, "0123456789abcdef-")] == '\0' ? strpbrk(cell, "0123456789") != NULL
                                                           : strchr(cell, ':') != NULL;
}

/* Whether a row of two words is set apart from the `count` rows below it, as a heading would be. */
static bool stands_out(const struct sample *sample, size_t count)
{
    unsigned roles[4] = { 0 }, where[4];
    size_t alike = 0;

    count_roles(sample, roles, where);
    if (roles[ROLE_SOURCE] + roles[ROLE_TARGET] > 0 || roles[ROLE_EITHER] == 2)
        return true;
    for (const struct sample *below = sample + 1; below <= sample + count; below++) {
        bool same_separator = below->separator == sample->separator ||
                              (is_blank(below->separator) && is_blank(sample->separator));
        alike += same_separator && below->filled == 2 &&
                 !(is_number_or_feed(below->cells->pdata[below->first[0]]) &&
                   is_number_or_feed(below->cells->pdata[below->first[1]]));
    }
    return count > 0 && alike == 0;
}

static bool find_first_pair(const struct sample *samples, size_t count, struct columns *columns,
                            struct error *err)
{
    const struct sample *pair = NULL, *wide = NULL;
    int wide_majority = 0;

    for (size_t i = count; i-- > 0;) {
        if (samples[i].filled == 2)
            pair = &samples[i];
        if (samples[i].filled > 2)
            wide = &samples[i];
        wide_majority += (samples[i].filled > 2) - (samples[i].filled == 2);
    }
    if (wide != NULL && wide_majority > 0)
        return fail(err, ERROR_INPUT,
                    "line %" PRIu64 " has %u columns, and no header says which two are the follow. "
                    "Keep only those two, or " HEADER_ADVICE ".",
                    wide->line, wide->filled);
    if (pair == NULL)
        return fail(err, ERROR_INPUT,
                    "line %" PRIu64
                    " is not a pair, nor are those after it. Each line needs a follower and a "
                    "followed, with a tab, space, comma, semicolon or pipe between them.",
                    samples[0].line);

    for (const struct sample *sample = samples; sample <= pair; sample++)
        if (only_words(sample) && (sample < pair || stands_out(pair, count - (pair - samples) - 1)))
            return fail(err, ERROR_INPUT,
                        "line %" PRIu64 " looks like a title or a header, but does not say who follows whom. "
                        "Start it with # if the follower comes first, or " HEADER_ADVICE ".",
                        sample->line);

    if (is_blank(pair->separator))
        *columns = (struct columns){ pair->separator, 0, 1, 2, 0 };
    else
        *columns = (struct columns){ pair->separator, pair->first[0], pair->first[1], pair->cells->len, 0 };
    return true;
}

/* Whether a comment is just two column names, with the followed first. */
static bool comment_reverses(const struct row *row)
{
    struct sample sample = sample_of(row);
    struct columns named;
    bool reverses = sample.filled == 2 && read_header(&sample, &named) && named.target < named.source;

    sample_clear(&sample);
    return reverses;
}

bool columns_find(struct columns *columns, const struct row *rows, size_t count, struct error *err)
{
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct sample));
    bool reversed = false;

    g_array_set_clear_func(samples, sample_clear);
    for (size_t i = 0; i < count; i++) {
        if (!rows[i].comment) {
            struct sample sample = sample_of(&rows[i]);
            g_array_append_val(samples, sample);
        } else if (samples->len == 0) {
            reversed |= comment_reverses(&rows[i]);
        }
    }
    if (samples->len == 0)
        return fail(err, ERROR_INPUT, "no follows found: the input is empty, or holds only comments");

    const struct sample *first = &g_array_index(samples, struct sample, 0);
    if (find_header(first, samples->len, columns))
        return true;
    if (!find_first_pair(first, samples->len, columns, err))
        return false;
    if (reversed)
        *columns =
            (struct columns){ columns->separator, columns->target, columns->source, columns->width, 0 };
    return true;
}

const char *columns_pick(const struct columns *columns, char *text, GPtrArray *cells, const char *pair[2])
{
    bool headed = columns->header_line != 0;
    char separator = columns->separator;

    if (is_blank(separator))
        separator = strchr(text, '\t') != NULL ? '\t' : ' ';
    if (!row_split(text, separator, cells))
        return "a quote is out of place";
    if (!headed && separator == '\t')
        drop_empty_cells(cells);

    for (unsigned i = 0; i < cells->len; i++) {
        bool expected = headed ? i < columns->width : i == columns->source || i == columns->target;
        if (!expected && *(char *)cells->pdata[i] != '\0')
            return headed ? "more columns than the header" : "an extra column, with no header to name it";
    }
    /* Spaces cannot mark an empty cell, so in a short row the columns may have shifted. */
    if (cells->len <= MAX(columns->source, columns->target) ||
        (separator == ' ' && cells->len < columns->width))
        return "a column is missing, or the separator differs from the first row's";
    pair[0] = cells->pdata[columns->source];
    pair[1] = cells->pdata[columns->target];
    return NULL;
}
