/* Runs of bytes, and appending them to a GString without a call into GLib. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Borrowed, and not always terminated. */
struct slice {
    const char *bytes;
    size_t length;
};

static inline struct slice slice_of(const char *text)
{
    return (struct slice){ text, text != NULL ? strlen(text) : 0 };
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice.length == strlen(text) && memcmp(slice.bytes, text, slice.length) == 0;
}

static inline void append_bytes(GString *out, const char *bytes, size_t length)
{
    if (G_UNLIKELY(out->len + length >= out->allocated_len)) {
        g_string_append_len(out, bytes, (gssize)length);
        return;
    }
    memcpy(out->str + out->len, bytes, length);
    out->len += length;
    out->str[out->len] = '\0';
}

static inline void append_text(GString *out, const char *text)
{
    append_bytes(out, text, strlen(text));
}

#define INTEGER_TEXT_SIZE sizeof "-9223372036854775808"

/* Writes at the end of `room`, and returns where the text starts. */
char *integer_text(int64_t value, char room[INTEGER_TEXT_SIZE]);

void append_integer(GString *out, int64_t value);

/* The candidate that `word` is most likely a misspelling of, or NULL. The list ends with NULL. */
const char *nearest_word(const char *word, const char *const *candidates);
