#include "script/requests.h"

#include "base/clock.h"
#include "base/json.h"
#include "io/mail.h"
#include "script/rule.h"

#define TIMEOUT_DEFAULT (15 * SECOND)

#define SHARED_KEYS                                                                                         \
    { .name = "url", .type = VALUE_STRING, .required = true }, { .name = "headers", .type = VALUE_OBJECT }, \
        { .name = "ca_file", .type = VALUE_STRING },                                                        \
    {                                                                                                       \
        .name = "timeout"                                                                                   \
    }

static const char *text_at(const json_t *request, const char *key)
{
    return json_string_value(json_object_get(request, key));
}

static bool check_headers(json_t *headers, const char *path, size_t line_max, struct error *err)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(headers, name, value)
        if (!json_is_string(value) || !header_valid(name, json_string_value(value)) ||
            strlen(name) + strlen(": ") + json_string_length(value) > line_max)
            return fail_field(err, path_to(path_to(path, "headers").text, name).text,
                              "must be one line of printable ASCII, of at most %zu characters", line_max);
    return true;
}

/* `scheme` names the request in errors too. */
static struct transfer *start_transfer(enum transfer_protocol protocol, const char *scheme,
                                       const json_t *request, const char *folder, struct error *err)
{
    const char *url = text_at(request, "url");
    const char *rest = g_str_has_prefix(url, scheme) ? url + strlen(scheme) : "";
    const char *ca_file = text_at(request, "ca_file");
    int64_t timeout = TIMEOUT_DEFAULT;

    if (!g_str_has_prefix(rest, "://") && !g_str_has_prefix(rest, "s://")) {
        fail_field(err, path_to(scheme, "url").text, "must begin with %s:// or %ss://", scheme, scheme);
        return NULL;
    }
    if (!read_duration(request, "timeout", scheme, &timeout, err))
        return NULL;

    struct transfer *transfer = transfer_new(protocol, url, timeout);
    transfer->ca_file = ca_file != NULL ? g_canonicalize_filename(ca_file, folder) : NULL;
    return transfer;
}

struct transfer *request_read_http(json_t *request, const char *folder, struct error *err)
{
    static const struct rule keys[] = {
        SHARED_KEYS,
        { .name = "method", .type = VALUE_STRING },
        { .name = "body", .type = VALUE_STRING },
        { 0 },
    };
    static const char *const methods[] = { "POST", "GET", "PUT", "PATCH", "DELETE", NULL };
    json_t *headers = json_given(request, "headers");
    int method = 0;

    if (!rules_check(keys, request, "http", err) || !check_headers(headers, "http", 8192, err) ||
        !read_choice(request, "method", methods, "http", &method, err))
        return NULL;

    struct transfer *transfer = start_transfer(TRANSFER_HTTP, "http", request, folder, err);
    const char *name = NULL;
    json_t *value = NULL;
    if (transfer == NULL)
        return NULL;
    transfer->http.method = g_strdup(methods[method]);
    append_text(transfer->body, text_at(request, "body") ?: "");
    json_object_foreach(headers, name, value) {
        g_autofree char *line = g_strconcat(name, ": ", json_string_value(value), NULL);

        transfer->http.headers = curl_slist_append(transfer->http.headers, line);
    }
    return transfer;
}

static bool check_address(const json_t *request, const char *key, struct error *err)
{
    return mail_address_valid(text_at(request, key)) ||
           fail_field(err, path_to("smtp", key).text, "must be a bare address, such as ann@example.com");
}

static void write_mail(GString *out, const json_t *request)
{
    g_autoptr(GString) headers = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(json_object_get(request, "headers"), name, value)
        g_string_append_printf(headers, "%s: %s\r\n", name, json_string_value(value));
    mail_write(out, &(struct mail){
                        .from = text_at(request, "from"),
                        .to = text_at(request, "to"),
                        .from_name = text_at(request, "from_name"),
                        .subject = text_at(request, "subject") ?: "",
                        .text = text_at(request, "text") ?: "",
                        .html = text_at(request, "html"),
                        .headers = headers->str,
                        .date = time(NULL),
                    });
}

struct transfer *request_read_smtp(json_t *request, const char *folder, struct error *err)
{
    static const struct rule keys[] = {
        SHARED_KEYS,
        { .name = "tls", .type = VALUE_BOOLEAN },
        { .name = "user", .type = VALUE_STRING },
        { .name = "password", .type = VALUE_STRING },
        { .name = "from", .type = VALUE_STRING, .required = true },
        { .name = "from_name", .type = VALUE_STRING },
        { .name = "to", .type = VALUE_STRING, .required = true },
        { .name = "subject", .type = VALUE_STRING },
        { .name = "text", .type = VALUE_STRING },
        { .name = "html", .type = VALUE_STRING },
        { 0 },
    };

    if (!rules_check(keys, request, "smtp", err) || !check_address(request, "from", err) ||
        !check_address(request, "to", err) ||
        !check_headers(json_given(request, "headers"), "smtp", MAIL_LINE_MAX, err))
        return NULL;

    struct transfer *transfer = start_transfer(TRANSFER_SMTP, "smtp", request, folder, err);
    if (transfer == NULL)
        return NULL;
    transfer->smtp.from = g_strdup(text_at(request, "from"));
    transfer->smtp.to = g_strdup(text_at(request, "to"));
    transfer->smtp.user = g_strdup(text_at(request, "user"));
    transfer->smtp.password = g_strdup(text_at(request, "password"));
    transfer->smtp.plain = json_is_false(json_object_get(request, "tls"));
    write_mail(transfer->body, request);
    return transfer;
}
