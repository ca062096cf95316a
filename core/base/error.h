/* Why something failed, in words for whoever asked. */
#pragma once

#include <stdbool.h>

enum error_kind {
    ERROR_NONE,
    ERROR_INPUT,
    ERROR_FEED_CONFIG,
    ERROR_RANKING,
    ERROR_NO_RANKING,
    ERROR_API_KEY,
    ERROR_CREDENTIALS,
    ERROR_NOT_ALLOWED,
    ERROR_NOT_FOUND,
    ERROR_METHOD,
    ERROR_CONFLICT,
    ERROR_TOO_LARGE,
    ERROR_RATE_LIMIT,
    ERROR_UNAVAILABLE,
    ERROR_INTERNAL,
};

struct error {
    enum error_kind kind;
    int retry_after; /* seconds; 0 if unknown */
    char field[64];  /* the input at fault, or "" */
    char detail[700];
};

/* Both return false, so that a caller can `return fail(...)`. The text is always valid UTF-8. */
bool fail(struct error *err, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* An ERROR_INPUT that reads "<field> <message>". */
bool fail_field(struct error *err, const char *field, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
