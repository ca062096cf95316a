/* How a request wants its activities written: which fields, and with what enrichment.
 *
 * Add every activity of the reply, load once, then write each. So the queries do not depend on how many there
 * are. */
#pragma once

#include "api/render.h"
#include "feed/gate.h"

/* The last of a command's arguments. Pass the value of the first to presentation_new. */
#define PRESENTATION_ARGS ARG_FIELDS, ARG_ENRICH

struct presentation;

/* Freed with the request. The gate must be open by the time it loads. */
struct presentation *presentation_new(struct request *request, const struct arg_value *args,
                                      const struct gate *gate);

/* Whether the request came under enrich/, or with ENRICH on TCP. */
bool presentation_is_enriched(const struct presentation *presentation);

/* If so, activities can be written without being added or loaded. */
bool presentation_is_plain(const struct presentation *presentation);

/* Keeps a reference until the request ends. */
void presentation_add(struct presentation *presentation, struct activity *activity);

/* `done` may run before this returns. On failure the request is failed instead. */
void presentation_load(struct presentation *presentation, void (*done)(void *context), void *context);

/* Writes the object without its closing brace, so that the caller can add members. */
void presentation_write_open(struct presentation *presentation, GString *out, const struct activity *activity,
                             const char *origin);

/* Made by loading, for `explain`. */
int64_t presentation_queries(const struct presentation *presentation);
