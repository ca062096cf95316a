/* Writes an email (RFC 5322, MIME) in short lines that end with CRLF. No text can add a header or a part. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <time.h>

/* The most that RFC 5322 allows in a line. */
#define MAIL_LINE_MAX 998

struct mail {
    const char *from; /* these two pass mail_address_valid; the rest is any UTF-8 */
    const char *to;
    const char *from_name; /* or NULL */
    const char *subject;
    const char *text;
    const char *html;    /* NULL or "" for plain text alone */
    const char *headers; /* further lines, complete */
    time_t date;
};

/* A bare local@domain, with nothing that means something else in a header or an SMTP command. */
bool mail_address_valid(const char *address);

void mail_write(GString *out, const struct mail *mail);
