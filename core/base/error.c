#include "base/error.h"

#include <glib.h>
#include <stdio.h>

/* Messages quote their input, which may be invalid or cut inside a character. */
static void mask_invalid_utf8(char *text)
{
    const char *invalid = NULL;

    while (!g_utf8_validate(text, -1, &invalid)) {
        text += invalid - text;
        *text = '?';
    }
}

bool fail(struct error *err, enum error_kind kind, const char *format, ...)
{
    /* Built aside, because the arguments may point into `err`. */
    struct error made = { .kind = kind };
    va_list args;

    va_start(args, format);
    g_vsnprintf(made.detail, sizeof made.detail, format, args);
    va_end(args);
    mask_invalid_utf8(made.detail);
    *err = made;
    return false;
}

bool fail_field(struct error *err, const char *field, const char *format, ...)
{
    char message[sizeof err->detail];
    va_list args;

    va_start(args, format);
    g_vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fail(err, ERROR_INPUT, "%.100s %s", field, message);
    g_strlcpy(err->field, field, sizeof err->field);
    mask_invalid_utf8(err->field);
    return false;
}
