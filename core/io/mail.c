#include "io/mail.h"

#include "base/text.h"

#define ADDRESS_MAX 254

/* These keep a line within the 76 characters of RFC 2045 and RFC 2047. */
#define PLAIN_HEADER_MAX 66
#define WORD_BYTES 39
#define LINE_BYTES 57

/* The parts are in base64, which cannot spell this. */
#define BOUNDARY "=_freshet_part"

bool mail_address_valid(const char *address)
{
    const char *at = strchr(address, '@');

    if (at == NULL || at == address || at[1] == '\0' || strchr(at + 1, '@') != NULL ||
        strlen(address) > ADDRESS_MAX || strpbrk(address, "<>()[]\\,;:\"") != NULL)
        return false;
    for (const char *c = address; *c != '\0'; c = g_utf8_next_char(c))
        if (!g_unichar_isgraph(g_utf8_get_char(c)))
            return false;
    return true;
}

static void append_base64(GString *out, const char *bytes, size_t length)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes, length);

    append_text(out, encoded);
}

/* RFC 2047. Each word holds whole characters. */
static void append_encoded_words(GString *out, const char *text)
{
    for (const char *start = text, *end = text; *start != '\0'; start = end) {
        while (*end != '\0' && g_utf8_next_char(end) - start <= WORD_BYTES)
            end = g_utf8_next_char(end);
        append_text(out, start == text ? "=?UTF-8?B?" : "\r\n =?UTF-8?B?");
        append_base64(out, start, end - start);
        append_text(out, "?=");
    }
}

/* `quote` goes around text that needs no encoding. */
static void append_header_text(GString *out, const char *text, const char *quote)
{
    g_autofree char *line = g_strdup(text);

    for (char *c = line; *c != '\0'; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    if (g_str_is_ascii(line) && strlen(line) <= PLAIN_HEADER_MAX && strstr(line, "=?") == NULL &&
        strpbrk(line, "\"\\") == NULL)
        g_string_append_printf(out, "%s%s%s", quote, line, quote);
    else
        append_encoded_words(out, line);
}

static void append_part(GString *out, const char *subtype, const char *text)
{
    g_autoptr(GString) canonical = g_string_new(NULL);

    for (const char *c = text; *c != '\0'; c++) {
        if (*c == '\n' && (c == text || c[-1] != '\r'))
            g_string_append_c(canonical, '\r');
        g_string_append_c(canonical, *c);
    }
    g_string_append_printf(
        out, "Content-Type: text/%s; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n", subtype);
    for (size_t at = 0; at < canonical->len; at += LINE_BYTES) {
        append_base64(out, canonical->str + at, MIN(LINE_BYTES, canonical->len - at));
        append_text(out, "\r\n");
    }
}

void mail_write(GString *out, const struct mail *mail)
{
    char date[64];

    /* The names are English because the process never sets LC_TIME. */
    strftime(date, sizeof date, "%a, %d %b %Y %T +0000", gmtime_r(&mail->date, &(struct tm){ 0 }));
    g_string_append_printf(out, "Date: %s\r\nFrom: ", date);
    if (mail->from_name != NULL) {
        append_header_text(out, mail->from_name, "\"");
        append_text(out, "\r\n ");
    }
    g_string_append_printf(out, "<%s>\r\nTo: <%s>\r\nSubject: ", mail->from, mail->to);
    append_header_text(out, mail->subject, "");
    g_string_append_printf(out, "\r\n%sMIME-Version: 1.0\r\n", mail->headers);
    if (mail->html == NULL || mail->html[0] == '\0') {
        append_part(out, "plain", mail->text);
        return;
    }
    append_text(out,
                "Content-Type: multipart/alternative; boundary=\"" BOUNDARY "\"\r\n\r\n--" BOUNDARY "\r\n");
    append_part(out, "plain", mail->text);
    append_text(out, "\r\n--" BOUNDARY "\r\n");
    append_part(out, "html", mail->html);
    append_text(out, "\r\n--" BOUNDARY "--\r\n");
}
