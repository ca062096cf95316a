/* Looking into a loaded policy, for the operator's tools. */
#pragma once

#include "script/policy.h"

/* Sorted, with commas between; "" if there are none. The caller frees it. */
char *policy_endpoint_names(const struct policy *policy);

/* How many calls of hooks have failed. `reason` may be NULL; it gets one of the errors, if there are any. */
uint64_t policy_failures(const struct policy *policy, const char **reason);

/* A second set of the counters that policy_report shows, so that a rehearsal is not counted as traffic. */
struct tally;

struct tally *tally_new(void);
void tally_free(struct tally *tally);

/* Exchanges the policy's counters with these. Call it before the rehearsal, and again after. */
void tally_swap(struct tally *tally, struct policy *policy);
