/* A reaction on its way into a change: passed through the scripts, and put in its target feeds. */
#pragma once

#include "api/request.h"
#include "store/reactions.h"

#define REACTION_BYTES_MAX (10 * 1024)
#define KIND_BYTES_MAX 64

/* The id in lower case, in the request's arena. */
bool read_activity_id(struct request *request, const char *text, const char **id);

/* In the request's arena. */
const char *reaction_subject(struct request *request, const char *prefix, const char *id);

/* Sets the reaction's `tag` and `feeds`, and what scripts `set` in its data. `previous` is NULL unless this
 * is an update or a restore, and `activity` is NULL if none is stored. */
bool reaction_draft_write(struct request *request, struct change *change, struct reaction *reaction,
                          const struct reaction *previous, const struct record *activity);

#define ARG_THE_REACTION                                     \
    {                                                        \
        "id", ARG_TEXT, IN_PATH, .doc = "The reaction's id." \
    }
