/* Reactions in the cache: rendered once, as far as they are the same for every reader. */
#pragma once

#include "feed/objects.h"
#include "store/reactions.h"

/* One more than is shown by default, which tells whether more follow. */
#define LATEST_DEPTH 6
#define CHILDREN_DEPTH 10
/* For a reader who asks for more, or who blocks some of the newest. */
#define DEEP_DEPTH 50

/* One block, to free with g_free. */
struct shown_reaction {
    const char *reference;
    const char *id;
    const char *user_reference;
    const char *user;
    const char *activity_id;
    const char *kind;
    struct slice children_counts;
    struct slice text; /* an open object, without `user`, `latest_children` and `own_children` */
    bool deleted;
    char room[];
};

struct shown_reaction *shown_reaction_new(const struct reaction *reaction);

/* By id. The value is a struct shown_reaction. */
extern const struct object_type reaction_objects;

/* By subject. The value is a JSON object, whose length is `size`, or NULL if that would be empty. */
extern const struct object_type count_objects;

/* By reaction_list_name. The value is a GPtrArray of struct shown_reaction, newest first, or NULL. */
extern const struct object_type latest_objects, deep_latest_objects, own_objects, children_objects,
    deep_children_objects;

/* The most that a list of this type holds. */
int list_depth(const struct object_type *type);
