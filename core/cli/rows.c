#include "cli/rows.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define SEPARATORS "\t;|,"
#define BYTE_ORDER_MARK "\uFEFF"
#define NO_BREAK_SPACE "\u00A0"

struct rows {
    gzFile file;
    off_t size;
    uint64_t lines; /* read so far */
    bool after_return;
    GString *text;
};

struct rows *rows_open(const char *path, struct error *err)
{
    int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    gzFile file = descriptor >= 0 && fstat(descriptor, &status) == 0 ? gzdopen(descriptor, "rb") : NULL;

    if (file == NULL) {
        fail(err, ERROR_INPUT, "cannot open %s: %s", path, g_strerror(errno));
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    struct rows *rows = g_new(struct rows, 1);
    *rows = (struct rows){ .file = file, .size = status.st_size, .text = g_string_new(NULL) };
    return rows;
}

void rows_close(struct rows *rows)
{
    if (rows == NULL)
        return;
    gzclose(rows->file);
    g_string_free(rows->text, true);
    g_free(rows);
}

double rows_fraction_read(const struct rows *rows)
{
    return rows->size > 0 ? MIN(1.0, (double)gzoffset(rows->file) / (double)rows->size) : -1;
}

static bool ended_cleanly(struct rows *rows, struct error *err)
{
    int cause = errno, code;

    gzerror(rows->file, &code);
    if (code == Z_OK)
        return true;
    return fail(err, ERROR_INPUT, "line %" PRIu64 ": %s", rows->lines + 1,
                code == Z_ERRNO       ? g_strerror(cause)
                : code == Z_BUF_ERROR ? "the gzip data is truncated"
                                      : "the gzip data is damaged");
}

/* Appends one line, which LF, CRLF or CR ends, to the row that began on line `first`. */
static bool append_line(struct rows *rows, uint64_t first, struct error *err)
{
    size_t start = rows->text->len;

    for (;;) {
        int byte = gzgetc(rows->file);
        bool second_half = byte == '\n' && rows->after_return;

        rows->after_return = byte == '\r';
        if (second_half)
            continue;
        if (byte < 0 && (!ended_cleanly(rows, err) || rows->text->len == start))
            return false;
        if (byte < 0 || byte == '\n' || byte == '\r')
            break;
        if (byte == 0)
            return fail(err, ERROR_INPUT,
                        "line %" PRIu64 " holds a zero byte, as UTF-16, a workbook or a zip archive would. "
                        "Save the file as CSV in UTF-8.",
                        rows->lines + 1);
        if (rows->text->len >= ROW_BYTES_MAX)
            return fail(err, ERROR_INPUT, "line %" PRIu64 " %s %d bytes", first,
                        start > 0 ? "opens a quote that is not closed within" : "is longer than",
                        ROW_BYTES_MAX);
        g_string_append_c(rows->text, (char)byte);
    }
    rows->lines++;
    return true;
}

/* Past the quote that closes the one at `c`, or NULL. Two in a row stand for one. */
static char *skip_quoted(const char *c)
{
    char *end;

    while ((end = strchr(c + 1, '"')) != NULL && end[1] == '"')
        c = end + 1;
    return end != NULL ? end + 1 : NULL;
}

/* Notes in `seen` which SEPARATORS stand outside quotes. False if a quote stays open. */
static bool scan_separators(const char *c, unsigned *seen)
{
    for (;;) {
        c += strspn(c, " ");
        if (*c == '"' && (c = skip_quoted(c)) == NULL)
            return false;
        c += strcspn(c, SEPARATORS);
        if (*c == '\0')
            return true;
        *seen |= 1u << strcspn(SEPARATORS, (char[]){ *c++, '\0' });
    }
}

char row_separator(const char *text)
{
    unsigned seen = 0;

    scan_separators(text, &seen);
    if (seen == 0)
        return ' ';
    return SEPARATORS[g_bit_nth_lsf(seen, -1)];
}

/* What follows the # of a comment, or NULL. A spreadsheet's error value is a broken cell, not a comment. */
static char *comment_text(char *text)
{
    static const char *const error_values[] = { "#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!" };

    text += strspn(text, SEPARATORS " \"");
    if (*text != '#')
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(error_values); i++)
        if (g_str_has_prefix(text, error_values[i]))
            return NULL;
    return text + 1;
}

bool rows_next(struct rows *rows, struct row *row, struct error *err)
{
    GString *text = rows->text;
    unsigned seen = 0;

    do {
        row->line = rows->lines + 1;
        g_string_truncate(text, 0);
        if (!append_line(rows, row->line, err))
            return false;
        if (g_str_has_prefix(text->str, BYTE_ORDER_MARK)) /* on any line, since files get concatenated */
            g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
        g_string_replace(text, NO_BREAK_SPACE, " ", 0);
    } while (strspn(text->str, SEPARATORS " \"\x1a") == text->len);

    row->text = comment_text(text->str);
    row->comment = row->text != NULL;
    if (row->comment)
        return true;
    while (strchr(text->str, '"') != NULL && !scan_separators(text->str, &seen)) {
        g_string_append_c(text, '\n');
        if (append_line(rows, row->line, err))
            continue;
        if (err->kind == ERROR_NONE)
            fail(err, ERROR_INPUT, "line %" PRIu64 " opens a quote that is never closed", row->line);
        return false;
    }
    row->text = text->str;
    return true;
}

static char *trim_cell(char *cell)
{
    size_t length = strlen(g_strstrip(cell));

    if (length < 2 || (*cell != '"' && *cell != '\'') || cell[length - 1] != *cell)
        return cell;
    cell[length - 1] = '\0';
    return g_strstrip(cell + 1);
}

bool row_split(char *text, char separator, GPtrArray *cells)
{
    g_ptr_array_set_size(cells, 0);
    for (char *cell = text;;) {
        cell += strspn(cell, " ");
        if (separator == ' ' && *cell == '\0')
            return true;
        char *end = *cell == '"' ? skip_quoted(cell) : cell;
        if (end == NULL)
            return false;
        char *stop = strchrnul(end, separator);
        if (end != cell && end + strspn(end, " \t") < stop)
            return false;

        char *remark = strstr(end, " # ");
        if (remark != NULL && remark <= stop) {
            stop = remark;
            *stop = '\0';
        }
        bool last = *stop == '\0';
        *stop = '\0';
        g_ptr_array_add(cells, trim_cell(cell));
        if (last)
            return true;
        cell = stop + 1;
    }
}
