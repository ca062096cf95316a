#include "base/record.h"

#include "base/json.h"

struct record *record_copy(struct arena *arena, const struct record *record)
{
    struct record *copy = arena_new(arena, struct record, 1);

    *copy = *record;
    copy->author = arena_text(arena, record->author);
    copy->body = arena_slice(arena, record->body);
    copy->private_values = arena_slice(arena, record->private_values);
    copy->computed = arena_slice(arena, record->computed);
    return copy;
}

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
