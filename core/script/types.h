/* Activity types, as scripts declare them. They live as long as their policy. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <jansson.h>

struct field {
    const char *name;
    bool required;
    bool is_private;
    bool computed;
    const struct rule *rule; /* these two are for this folder */
    struct callback *compute;
};

struct activity_type {
    const struct field *fields; /* those of the verb and those of "*" */
    size_t field_count;
    bool open; /* undeclared fields are shown too */
};

/* NULL if the type does not declare it. */
const struct field *type_field(const struct activity_type *type, struct slice name);

/* Checks the declared fields of an activity that is being written. The error names the field. */
bool type_check(const struct activity_type *type, const json_t *activity, struct error *err);
