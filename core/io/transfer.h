/* One outbound HTTP request or SMTP submission, and what came of it. */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The rest of a longer reply is not read. */
#define TRANSFER_REPLY_MAX 65536

/* It owns its strings, and any but `url` may be NULL. */
struct transfer {
    enum transfer_protocol { TRANSFER_HTTP, TRANSFER_SMTP } protocol;
    char *url;
    char *ca_file;   /* trusted in place of the system's authorities */
    int64_t timeout; /* microseconds, for all of it */
    GString *body;   /* for SMTP, the whole message */
    struct {
        char *method;
        struct curl_slist *headers;
    } http;
    struct {
        char *from;
        char *to;
        char *user;
        char *password;
        bool plain; /* go without STARTTLS, which is otherwise required */
    } smtp;

    atomic_bool abandoned; /* any thread may set it, to end the transfer early */
    void *context;         /* the sender's own */

    int status;          /* HTTP's, or SMTP's verdict on the message itself; 0 if there was none */
    const char *failure; /* why there was none, in fixed words that quote nothing */
    int64_t retry_after; /* seconds, or 0 */
    GString *reply;      /* HTTP's body, or the line with which SMTP refused the message */
};

struct transfer *transfer_new(enum transfer_protocol protocol, const char *url, int64_t timeout);
void transfer_free(struct transfer *transfer);

/* Whether the two make exactly one header line, in ASCII, that both HTTP and mail accept. */
bool header_valid(const char *name, const char *value);

/* Blocks. `curl` has no options that concern the request, and may hold connections from earlier transfers. */
void transfer_perform(struct transfer *transfer, CURL *curl);
