/* What scripts may read through the `freshet` module. The context is a struct api.
 *
 * A hook cannot wait, so these run on the loop's own connection, and each is a few seeks. */
#pragma once

#include "script/policy.h"

extern const struct host_function host_functions[];

/* By enum group_kind and enum audience, as a configuration spells them. */
extern const char *const group_kind_names[];
extern const char *const audience_names[];
