/* How a request wants its activities written: which fields, and with what enrichment.
 *
 * Add every activity of the reply, load once, then write each. So the queries do not depend on how many there
 * are. */
#pragma once

#include "api/enrichment.h"
#include "api/render.h"

/* The last of a command's arguments. Pass the value of the first to presentation_new. */
#define PRESENTATION_ARGS                                                                    \
    ARG_FIELDS, ARG_ENRICH,                                                                  \
        ARG_REACTIONS("withReactionCounts", "with_reaction_counts", "Add reaction_counts."), \
        ARG_REACTIONS("withRecentReactions", "with_recent_reactions",                        \
                      "Add the newest reactions of each kind."),                             \
        ARG_REACTIONS("withOwnReactions", "with_own_reactions",                              \
                      "Add the reader's newest reactions of each kind."),                    \
        ARG_OWN_CHILDREN, ARG_OWN_CHILDREN_KINDS, ARG_RECENT_LIMIT, ARG_REACTION_KINDS

#define ARG_REACTIONS(camel, snake, text)                                   \
    {                                                                       \
        (camel), ARG_FLAG, .doc = (text), .alias = (snake), .carried = true \
    }
#define ARG_RECENT_LIMIT                                                                                   \
    {                                                                                                      \
        "recentReactionsLimit", ARG_INTEGER, .doc = "How many recent reactions of each kind.",             \
                                             .alias = "recent_reactions_limit", .max = REACTIONS_PAGE_MAX, \
                                             .fallback = REACTIONS_SHOWN, .clamps = true, .carried = true  \
    }
#define ARG_REACTION_KINDS                                                                            \
    {                                                                                                 \
        "reactionKindsFilter", ARG_LIST, .doc = "Only these kinds of reaction.",                      \
                                         .alias = "reaction_kinds_filter", .max = REACTION_KINDS_MAX, \
                                         .carried = true                                              \
    }

struct presentation;

/* Freed with the request. The gate must be open by the time it loads. */
struct presentation *presentation_new(struct request *request, const struct arg_value *args,
                                      const struct gate *gate);

/* Resolves references and nothing more, expanding each activity by about `bytes_each` at most. */
struct presentation *presentation_of_references(struct request *request, const struct gate *gate,
                                                size_t bytes_each);

/* Makes this user's reactions the "own" ones, in place of the reader's. Returns whether any were asked for.
 */
bool presentation_show_own_of(struct presentation *presentation, const char *user);

/* Whether the request came under enrich/, or with ENRICH on TCP. */
bool presentation_is_enriched(const struct presentation *presentation);

/* If so, activities can be written without being added or loaded. */
bool presentation_is_plain(const struct presentation *presentation);

/* Says that the activity will be added soon, which only makes that quicker. */
void presentation_expect(struct presentation *presentation, const struct activity *activity);

/* Keeps a reference until the request ends. */
void presentation_add(struct presentation *presentation, struct activity *activity);

/* `done` may run before this returns. On failure the request is failed instead. */
void presentation_load(struct presentation *presentation, void (*done)(void *context), void *context);

/* Writes the object without its closing brace, so that the caller can add members. */
void presentation_write_open(struct presentation *presentation, GString *out, const struct activity *activity,
                             const char *origin);

/* Made by loading, for `explain`. */
int64_t presentation_queries(const struct presentation *presentation);
