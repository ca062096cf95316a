/* An activity as it is stored. The slices hold objects as json_write prints them, or are empty. */
#pragma once

#include "base/arena.h"
#include "base/key.h"
#include "base/text.h"

/* A private field of the entries that the queue puts in bells. */
#define QUEUED_NOTIFICATION "queued_notification"

struct record {
    struct key key;
    int64_t version; /* the change that last wrote it; 0 before it is stored */
    const char *author;
    struct slice body;           /* the built-in fields, less `origin`, then the custom ones */
    struct slice private_values; /* fields that were declared private when they were written */
    struct slice computed;       /* values that scripts worked out */
};

struct record *record_copy(struct arena *arena, const struct record *record);

/* Whether `name` is one of actor, verb, object, target, foreign_id, time, to, id and origin. */
bool record_field_is_builtin(struct slice name);

/* The JSON text of a field from whichever part has it, or an empty slice. A sender's value wins. */
struct slice record_field(const struct record *record, struct slice name);
