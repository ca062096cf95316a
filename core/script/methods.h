/* Delivery methods, as plugins declare them.
 *
 * A method is a function from one step of an attempt to the next. All that it carries between steps is plain
 * data, so the step after a reload simply runs in the new policy. */
#pragma once

#include "io/transfer.h"
#include "script/policy.h"

enum step_status { STEP_SENT, STEP_RETRY, STEP_FAILED, STEP_SKIPPED };

/* What a method answered. It borrows from `answer`. */
struct step {
    json_t *answer;
    json_t *state;  /* or NULL */
    json_t *retire; /* an array of push tokens, or NULL */

    struct transfer *transfer; /* NULL ends the attempt, with the three below */
    enum step_status status;
    const char *detail;
    int64_t retry_after; /* microseconds */
};

/* 0 if no script declares the method. */
int policy_method_concurrency(const struct policy *policy, const char *name);

/* `attempt` is {message, now, state, response}. The caller releases the step's answer and transfer. Fails as
 * the write hooks do, or with ERROR_NOT_FOUND. */
bool policy_method_step(struct policy *policy, const char *name, const json_t *attempt, struct step *step,
                        struct error *err);
