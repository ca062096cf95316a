/* Carries messages out of the server, by the delivery methods that plugins declare.
 *
 *   message -> the method's step (Lua, on the loop) -> a request (libcurl, on a thread) -> the next step ...
 *
 * Each method has threads and connections of its own, so a dead endpoint holds up no other. The courier makes
 * one attempt and reports it; scheduling and retries are its caller's. Event-loop thread only. */
#pragma once

#include "feed/engine.h"

#include <jansson.h>

/* In microseconds: the longest that one attempt takes, with all its requests. */
#define COURIER_TIME_MAX ((int64_t)120 * 1000 * 1000)

struct delivery {
    enum {
        DELIVERY_SENT,
        DELIVERY_RETRY,
        DELIVERY_FAILED,
        DELIVERY_SKIPPED, /* there was nowhere to send it, such as for want of an address */
    } status;
    int64_t retry_after;               /* microseconds that the receiver asked for, or 0 */
    const char *detail;                /* valid UTF-8 and free of secrets; "" if there is nothing to say */
    const json_t *retired_push_tokens; /* an array, or NULL; it may come with any status */
};

struct courier;

struct courier *courier_new(struct engine *engine);

/* Abandons the attempts under way, whose `done` is then never called. */
void courier_free(struct courier *courier);

bool courier_is_idle(const struct courier *courier);

/* How many messages to have under way at once. 0 if no loaded plugin delivers this method. */
int courier_concurrency(const struct courier *courier, const char *method);

/* `message` is {id, user_id, reason, method, attempt, notifications, subject, text, html, addresses: {email,
 * push}, unsubscribe_path}, and its id is the same at every attempt. The courier takes a reference of its
 * own. `done` always runs later, on the loop; the delivery lasts until it returns. */
void courier_send(struct courier *courier, const char *method, json_t *message,
                  void (*done)(void *context, const struct delivery *delivery), void *context);
