/* The rows of a delimited text file, plain or gzipped, and the cells of a row. */
#pragma once

#include "base/error.h"

#include <glib.h>
#include <stdint.h>

#define ROW_BYTES_MAX 65536

struct row {
    uint64_t line; /* where it starts, from 1 */
    bool comment;  /* if so, `text` is what follows the # */
    char *text;    /* holds a line end only inside quotes */
};

struct rows;

/* "-" is standard input. */
struct rows *rows_open(const char *path, struct error *err);
void rows_close(struct rows *rows);

/* Steps to the next row with anything in it; its text lasts until the next call. False at the end, and on
 * failure, which sets `err`. A row that a failure cut short is never given. */
bool rows_next(struct rows *rows, struct row *row, struct error *err);

/* From 0 to 1, or negative if the size is unknown. */
double rows_fraction_read(const struct rows *rows);

/* The first of tab, semicolon, pipe and comma that `text` has outside quotes, or else a space. */
char row_separator(const char *text);

/* Cuts `text` in place into trimmed, unquoted cells. A run of spaces is one separator. False if a quote is
 * out of place. */
bool row_split(char *text, char separator, GPtrArray *cells);
