/* Writes activities into replies, by joining stored bytes. */
#pragma once

#include "api/request.h"
#include "feed/activity.h"

/* Whether a list, which is NULL for all, has the name. */
bool render_keeps(const char *const *names, struct slice name);

/* The member, after a comma. */
void render_origin(GString *out, const char *origin);

/* Writes the object without its closing brace. `fields` names the custom fields to keep, or is NULL for all.
 */
void render_open_activity(GString *out, const struct activity *activity, const char *origin,
                          const char *const *fields);

void render_activity(GString *out, const struct activity *activity, const char *origin,
                     const char *const *fields);

/* Writes an activity that is on its way to the store, as a reader would get it. */
void render_record(struct request *request, GString *out, const struct record *record);

/* Makes that activity the whole of the reply. */
void render_record_as_reply(struct request *request, const struct record *record);

#define ARG_FIELDS                                                                          \
    {                                                                                       \
        "fields", ARG_LIST, .doc = "Only these custom fields.", .max = 200, .carried = true \
    }
#define ARG_ENRICH                                                \
    {                                                             \
        "enrich", ARG_FLAG, .doc = "Set by a path under enrich/." \
    }
