/* The JSON of a live message. */
#pragma once

#include "api/presentation.h"

/* An activity as streams show it, less what differs from feed to feed. */
struct live_rendering {
    struct slice members;   /* from the opening brace; each is followed by a comma */
    struct slice own_group; /* the value of a custom field called `group`, or empty */
};

/* One activity that entered the feed or, with no rendering, left it. */
struct live_news {
    struct live_news *next;
    struct activity *activity;
    struct live_rendering *rendering;
    const char *origin;
    const char *group; /* its key, in a feed that has groups */
};

/* With references resolved and no reactions. */
struct presentation *live_presentation(struct request *request, const struct gate *gate);

/* Whether it may embed something that only some readers see. */
bool live_rendering_is_personal(const struct activity *activity);

struct live_rendering live_render(struct presentation *presentation, const struct activity *activity,
                                  struct arena *arena);

/* `counts` is empty, or a page of the feed whose `unseen` and `unread` are to be repeated. */
void live_write_message(GString *out, const char *feed, int64_t time, const struct live_news *news,
                        struct slice counts);
