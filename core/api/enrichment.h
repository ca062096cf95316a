/* The references and reactions of one reply, as one reader may see them.
 *
 * Adding something plans a tree of nodes, which point into cached objects. When the rounds have run, writing
 * walks the tree and joins bytes. What lies past a limit is not expanded: a reference stays a string, and a
 * list of reactions is empty. The tree grows level by level, so the deepest parts give way first. */
#pragma once

#include "api/reaction_objects.h"
#include "api/rounds.h"
#include "base/json.h"

#define EMBEDDING_DEPTH_MAX 2
#define ACTIVITY_REFERENCES_MAX 32
#define REPLY_OBJECTS_MAX 20000
#define REPLY_EMBEDDED_MAX 2000 /* references to activities and reactions */
#define REPLY_EXPANSION_BYTES_MAX (16 * 1024 * 1024)

#define REACTIONS_SHOWN 5
#define REACTIONS_PAGE_MAX 25

struct enrichment_options {
    const char *const *fields; /* each list is NULL for all */
    const char *const *kinds;
    const char *const *own_children_kinds;
    const char *own_user; /* whose reactions are "own"; this and the next are NULL for the reader */
    const char *own_children_user;
    size_t bytes_each; /* how far each activity may expand, or 0 if they share the reply's limit */
    int64_t recent_limit;
    bool references;
    bool counts;
    bool recent;
    bool own;
    bool own_children;
};

struct enrichment {
    struct rounds rounds;
    struct enrichment_options options;
    size_t objects;
    uint64_t expected[2]; /* the hashes of the last activity's objects */
    size_t embedded;
    size_t embedded_bytes; /* planned */
    size_t embedded_bytes_max;
    size_t bytes; /* written */
};

enum reference_type {
    REFERENCE_NONE,
    REFERENCE_USER,
    REFERENCE_ENTRY,
    REFERENCE_ACTIVITY,
    REFERENCE_REACTION
};

/* A reference, and what it leads to. One that leads nowhere dangles, whatever the reason. */
struct link_node {
    struct slice reference; /* escaped for JSON */
    enum reference_type type;
    int depth;         /* of the activity that holds it */
    bool with_deleted; /* may be set until the rounds run */
    bool too_large;    /* so it stays a string */
    size_t slot;
    const struct object *object;
    struct activity_node *activity;
    struct reaction_node *reaction;
};

/* A stretch of an activity's text: left out, or if its link has a type, replaced. */
struct cut {
    struct cut *next;
    struct slice text;
    struct link_node link;
};

struct activity_node {
    struct activity *activity;
    struct slice text;
    struct cut *cuts;
    const struct object *counts;
    struct list_node *latest;
    struct list_node *own;
};

struct reaction_node {
    const struct shown_reaction *reaction;
    const struct object *user;
    struct list_node *children;
    struct list_node *own_children;
};

/* The newest reactions to a subject: of one kind, or of all if `kind` is empty. */
struct list_node {
    struct list_node *next; /* another kind's */
    struct slice kind;
    const struct object *object;
    size_t limit;
    struct reaction_node *items;
    size_t count;
    bool more;
};

/* Freed with the request. */
struct enrichment *enrichment_new(struct request *request, const struct gate *gate,
                                  const struct enrichment_options *options);

/* The caller keeps the activity, and the reaction, until the request ends. */
/* Prefetches its actor and its counts, so that the cache misses of a page overlap. */
void enrichment_expect_activity(struct enrichment *enrichment, const struct activity *activity);

struct activity_node *enrichment_add_activity(struct enrichment *enrichment, struct activity *activity);
struct reaction_node *enrichment_add_reaction(struct enrichment *enrichment,
                                              const struct shown_reaction *reaction);

/* `prefix` is one of SU:, SO:, SA: and SR:, and `id` needs no escaping. */
struct link_node *enrichment_add_reference(struct enrichment *enrichment, const char *prefix, const char *id);

/* The first two write an object without its closing brace. */
void enrichment_write_activity(struct enrichment *enrichment, GString *out, const struct activity_node *node,
                               const char *origin);
void enrichment_write_reaction(struct enrichment *enrichment, GString *out, const struct reaction_node *node);
void enrichment_write_link(struct enrichment *enrichment, GString *out, const struct link_node *link);

#define ARG_OWN_CHILDREN                                                                          \
    {                                                                                             \
        "withOwnChildren", ARG_FLAG, .doc = "Add the reader's newest children to each reaction.", \
                                     .alias = "with_own_children", .carried = true                \
    }
#define ARG_OWN_CHILDREN_KINDS                                                                           \
    {                                                                                                    \
        "withOwnChildrenKinds", ARG_LIST, .doc = "Only these kinds of own children.",                    \
                                          .alias = "with_own_children_kinds", .max = REACTION_KINDS_MAX, \
                                          .carried = true                                                \
    }
