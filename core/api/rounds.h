/* Loads what a reply needs in rounds, so that its queries depend on how deep it nests and not on how wide.
 *
 * Ask for objects and activities, and name steps to take when they are there. A round loads all that was
 * asked for, then takes the steps, which may ask for more. With warm caches it never leaves the loop. */
#pragma once

#include "api/lookup.h"

struct rounds;

typedef void round_step(struct rounds *rounds, void *subject);

struct rounds {
    struct request *request;
    const struct gate *gate;
    int64_t queries;
    struct lookup *found; /* during a step: the activities that were asked for along with it */

    /* The rest is private. */
    struct lookup *asked;
    GPtrArray *objects; /* held until the request ends */
    guint loaded;       /* how many of them earlier rounds took care of */
    struct table missing;
    struct step *steps;
    struct step **steps_end;
    void (*done)(void *context);
    void *context;
};

/* `rounds` must last as long as the request. The gate must be open by the time they run. */
void rounds_init(struct rounds *rounds, struct request *request, const struct gate *gate);

/* Loaded by the next step. */
const struct object *rounds_object(struct rounds *rounds, const struct object_type *type, const char *name);

/* Returns its slot in `found`. */
size_t rounds_activity(struct rounds *rounds, const char *id);

void rounds_then(struct rounds *rounds, round_step *take, void *subject);

/* `done` may run before this returns. On failure the request is failed instead. */
void rounds_run(struct rounds *rounds, void (*done)(void *context), void *context);
