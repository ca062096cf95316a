/* What the notification commands and effects share. */
#pragma once

#include "api/request.h"
#include "store/notifications.h"

/* NULL gives 0. */
bool check_row_id(struct request *request, const char *field, const char *text, int64_t *id);

bool read_detail(struct request *request, const json_t *object, const char **detail);

/* Plans the posting and adds it to the change. */
const struct posted *notification_post(struct request *request, struct change *change,
                                       struct posting *posting, bool echoes);

/* A write whose body is an object, and whose reply is the sum of what its operations counted. */
struct counted {
    struct request *request;
    const char *name;
    const int64_t **parts; /* room for one, unless `build` makes more */
    size_t count;
};

void counted_run(struct request *request, const char *name,
                 bool (*build)(struct counted *counted, struct change *change));
