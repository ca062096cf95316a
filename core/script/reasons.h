/* Why users are notified, and how: the `reasons` that scripts declare. They live as long as their policy. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <jansson.h>

#define IN_APP "in_app"
#define METHODS_MAX 16 /* of one reason */

struct policy;

enum unless { UNLESS_NOTHING = -1, UNLESS_SEEN, UNLESS_READ };

/* A reason's settings for one method. */
struct reason_method {
    const char *method;
    const char *subject; /* templates; `html` may be NULL */
    const char *text;
    const char *html;
    int64_t delay;
    int digest; /* minutes after the user's midnight, or -1 */
    bool batches;
    const char *batch_by; /* or NULL */
    enum unless unless;
    int64_t throttle_max; /* 0 for none */
    int64_t throttle_per;
    bool throttles_repeats; /* by sender and subject, rather than all that a user gets */
    int attempts;
    struct callback *checks[2]; /* the reason's and its own; each may be NULL */
};

struct reason {
    const char *name;
    bool critical;
    const struct rule *attributes;
    const struct reason_method *channels;
    size_t channel_count;
};

/* That someone should be told, as a caller or a script asks for it. */
struct notice_terms {
    const char *user; /* this or `followers` */
    const char *followers;
    const char *sender; /* these three may be NULL */
    const char *key;
    const char *method;
    const char *reason;
    struct slice attributes; /* a JSON object */
    int64_t delay;
};

/* Names of waiting notifications; each may be NULL. */
struct recall {
    const char *key;
    const char *user;
    const char *reason;
    const char *sender;
};

const struct reason *policy_reason(const struct policy *policy, const char *name);

/* A JSON array of every reason's name. */
json_t *policy_reason_names(const struct policy *policy);

const struct reason_method *reason_find_method(const struct reason *reason, const char *method);

/* Checks a notice against its reason, and the sizes of its parts. `field` is what the caller calls the
 * attributes. */
bool policy_accepts_notice(const struct policy *policy, const struct notice_terms *notice,
                           const json_t *attributes, const char *field, struct error *err);

/* Runs the channel's checks on a row. Returns false if one failed; else `*objection` is NULL, or why not to
 * send, which the caller frees. */
bool policy_check_notification(struct policy *policy, const struct reason_method *channel, const json_t *row,
                               char **objection, struct error *err);
