/* An activity on its way into a change: checked, typed, passed through the scripts, and routed. */
#pragma once

#include "api/request.h"
#include "feed/identity.h"
#include "store/activities.h"

#define ACTIVITY_BYTES_MAX (128 * 1024)
#define TARGETS_MAX 100

/* Its text and JSON belong to the request. */
struct draft {
    struct key key;
    const char *actor;
    const char *verb;
    const char *object;
    const char *target;
    const char *foreign_id;
    struct names to;
    json_t *custom;                /* every other field, private ones too */
    const struct record *previous; /* the stored activity, if this is an edit */

    bool may_replace;              /* its sender gave both a foreign id and a time */
    const struct record *replaced; /* what this add overwrites, if that is known */
    int64_t expected_version;      /* of an add: see change_put_activity */

    struct record record; /* set by draft_write */
};

/* The members that are not built-in fields, as an object that belongs to the request. */
json_t *draft_custom_fields(struct request *request, json_t *activity);

/* Reads an activity that a caller sent, and derives its key. */
bool draft_read(struct request *request, json_t *activity, struct draft *draft);

/* Starts an edit. */
void draft_from_record(struct request *request, const struct record *record, struct draft *draft);

/* Adds the activity, and what the scripts make of it, to the change. It is placed in `homes` unless this is
 * an edit, which names the homes that it has. */
bool draft_write(struct request *request, struct change *change, struct draft *draft,
                 const struct home *homes, size_t home_count);
