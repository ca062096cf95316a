#include "io/transfer.h"

#include "base/clock.h"

#include <stdio.h>
#include <string.h>

struct transfer *transfer_new(enum transfer_protocol protocol, const char *url, int64_t timeout)
{
    struct transfer *transfer = g_new0(struct transfer, 1);

    transfer->protocol = protocol;
    transfer->url = g_strdup(url);
    transfer->timeout = timeout;
    transfer->body = g_string_new(NULL);
    transfer->reply = g_string_new(NULL);
    return transfer;
}

void transfer_free(struct transfer *transfer)
{
    if (transfer == NULL)
        return;
    g_free(transfer->url);
    g_free(transfer->ca_file);
    g_free(transfer->http.method);
    curl_slist_free_all(transfer->http.headers);
    g_free(transfer->smtp.from);
    g_free(transfer->smtp.to);
    g_free(transfer->smtp.user);
    g_free(transfer->smtp.password);
    g_string_free(transfer->body, TRUE);
    g_string_free(transfer->reply, TRUE);
    g_free(transfer);
}

bool header_valid(const char *name, const char *value)
{
    for (const char *c = value; *c != '\0'; c++)
        if (!g_ascii_isprint(*c))
            return false;
    return name[0] != '\0' && name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")] == '\0';
}

static int check_abandoned(void *context, G_GNUC_UNUSED curl_off_t to_read, G_GNUC_UNUSED curl_off_t read,
                           G_GNUC_UNUSED curl_off_t to_write, G_GNUC_UNUSED curl_off_t written)
{
    return ((struct transfer *)context)->abandoned;
}

static size_t keep_body(char *bytes, size_t size, size_t count, void *context)
{
    GString *reply = context;
    size_t taken = MIN(size * count, TRANSFER_REPLY_MAX - reply->len);

    g_string_append_len(reply, bytes, (gssize)taken);
    return taken;
}

static CURLcode perform_http(struct transfer *transfer, CURL *curl)
{
    long status = 0;
    curl_off_t retry_after = 0;

    /* Otherwise a large body waits for leave that many servers never give. */
    transfer->http.headers = curl_slist_append(transfer->http.headers, "Expect:");
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "freshet");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->http.headers);
    if (strcmp(transfer->http.method, "GET") != 0) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->http.method);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, transfer->body->str);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)transfer->body->len);
    }

    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    /* The status stands even if the body that follows it is cut short. */
    transfer->status = status >= 200 ? (int)status : 0;
    transfer->retry_after = MAX(retry_after, 0);
    return code;
}

static size_t keep_refusal(char *line, size_t size, size_t count, void *context)
{
    GString *reply = context;

    if (size * count > 0 && (line[0] == '4' || line[0] == '5') && reply->len == 0)
        g_string_append_len(reply, line, (gssize)(size * count));
    return size * count;
}

static CURLcode perform_smtp(struct transfer *transfer, CURL *curl)
{
    FILE *message = fmemopen(transfer->body->str, transfer->body->len, "r");
    long status = 0;

    if (message == NULL)
        return CURLE_OUT_OF_MEMORY;

    struct curl_slist *recipients = curl_slist_append(NULL, transfer->smtp.to);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(transfer->smtp.plain ? CURLUSESSL_NONE : CURLUSESSL_ALL));
    curl_easy_setopt(curl, CURLOPT_USERNAME, transfer->smtp.user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, transfer->smtp.password);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, transfer->smtp.from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, message);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_refusal);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer->reply);

    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    /* These two are refusals of MAIL, RCPT or DATA. One of the login or of TLS says nothing of the message,
     * and its line could repeat the credentials. */
    bool refused = (code == CURLE_SEND_ERROR || code == CURLE_WEIRD_SERVER_REPLY) && status >= 400;
    transfer->status = code == CURLE_OK || refused ? (int)status : 0;
    if (!refused)
        g_string_truncate(transfer->reply, 0);
    curl_slist_free_all(recipients);
    fclose(message);
    return code;
}

void transfer_perform(struct transfer *transfer, CURL *curl)
{
    curl_easy_setopt(curl, CURLOPT_URL, transfer->url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX(transfer->timeout / (SECOND / 1000), 1));
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_abandoned);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer->reply);
    if (transfer->ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, transfer->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }

    CURLcode code =
        transfer->protocol == TRANSFER_HTTP ? perform_http(transfer, curl) : perform_smtp(transfer, curl);
    if (transfer->status == 0)
        transfer->failure = curl_easy_strerror(code != CURLE_OK ? code : CURLE_GOT_NOTHING);
}
