#include "base/record.h"

#include "base/json.h"

bool record_field_is_builtin(struct slice name)
{
    static const char *const names[] = { "actor", "verb", "object", "target", "foreign_id",
                                         "time",  "to",   "id",     "origin" };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (slice_is(name, names[i]))
            return true;
    return false;
}

struct slice record_field(const struct record *record, struct slice name)
{
    struct slice value = json_find_member(record->body, name);

    if (value.length == 0 || slice_is(value, "null"))
        value = json_find_member(record->private_values, name);
    if (value.length == 0 || slice_is(value, "null"))
        value = json_find_member(record->computed, name);
    return slice_is(value, "null") ? (struct slice){ 0 } : value;
}
