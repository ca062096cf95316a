/* Aggregation formats: the part of Jinja that Stream's formats use, compiled once and filled in without Lua.
 *
 *   {% if verb == "like" %}{{ object }}{% else %}{{ verb }}_{{ time.strftime("%Y-%m-%d") }}{% endif %} */
#pragma once

#include "base/error.h"
#include "base/record.h"

#define FORMAT_MAX 4096
#define FORMAT_TIME_MAX 128

struct format;

/* The latest time that was formatted, since the next activity often has the same. Start from a zeroed one. */
struct format_memo {
    const void *node;
    int64_t period;
    size_t length;
    char text[FORMAT_TIME_MAX];
};

/* Lives in `arena`. On failure the error's field is `path`, and it names the line and column in `text`. */
const struct format *format_compile(struct arena *arena, const char *text, const char *path,
                                    struct error *err);

/* Sets `out` to the text, less white space at its ends. A missing field is empty, and false. */
void format_fill(const struct format *format, const struct record *activity, const char *feed,
                 struct format_memo *memo, GString *out);
