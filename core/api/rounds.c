#include "api/rounds.h"

#define USUAL_OBJECTS 64

struct step {
    struct step *next;
    round_step *take;
    void *subject;
};

static void release(void *context)
{
    struct rounds *rounds = context;

    g_ptr_array_unref(rounds->objects);
    table_clear(&rounds->missing);
}

void rounds_init(struct rounds *rounds, struct request *request, const struct gate *gate)
{
    *rounds = (struct rounds){ .request = request,
                               .gate = gate,
                               .objects = g_ptr_array_new_full(USUAL_OBJECTS, (GDestroyNotify)object_unref),
                               .steps_end = &rounds->steps };
    request_defer(request, release, rounds);
}

static bool is_twin(const void *item, const void *wanted)
{
    const struct object *a = item;
    const struct object *b = wanted;

    return a->type == b->type && strcmp(a->name, b->name) == 0;
}

const struct object *rounds_object(struct rounds *rounds, const struct object_type *type, const char *name)
{
    struct object *object = object_get(rounds->request->engine, type, name);

    if (!object->loaded) {
        const struct object *twin = table_find(&rounds->missing, object->hash, is_twin, object);

        if (twin != NULL) {
            object_unref(object);
            return twin;
        }
        table_add(&rounds->missing, object->hash, object);
    }
    g_ptr_array_add(rounds->objects, object);
    return object;
}

size_t rounds_activity(struct rounds *rounds, const char *id)
{
    rounds->asked = rounds->asked ?: lookup_new(rounds->request);
    return lookup_add_id(rounds->asked, id);
}

void rounds_then(struct rounds *rounds, round_step *take, void *subject)
{
    struct step *step = request_state(rounds->request, struct step);

    *step = (struct step){ NULL, take, subject };
    *rounds->steps_end = step;
    rounds->steps_end = &step->next;
}

static void begin_round(struct rounds *rounds);

static void take_steps(struct rounds *rounds)
{
    const struct step *step = g_steal_pointer(&rounds->steps);

    if (step == NULL) {
        rounds->done(rounds->context);
        return;
    }
    rounds->steps_end = &rounds->steps;
    rounds->found = g_steal_pointer(&rounds->asked);
    for (; step != NULL; step = step->next)
        step->take(rounds, step->subject);
    begin_round(rounds);
}

static void on_activities(struct lookup *lookup)
{
    struct rounds *rounds = lookup->context;

    rounds->queries += lookup->queries;
    take_steps(rounds);
}

static void on_objects(void *context, const struct read_job *job)
{
    struct rounds *rounds = context;

    if (job != NULL && request_failed_in(rounds->request, job))
        return;
    rounds->queries += job != NULL ? job->queries : 0;
    if (rounds->asked != NULL)
        lookup_start(rounds->asked, rounds->gate->reader, on_activities, rounds);
    else
        take_steps(rounds);
}

static void begin_round(struct rounds *rounds)
{
    guint first = rounds->loaded;

    rounds->loaded = rounds->objects->len;
    if (objects_load(rounds->request->engine, (struct object **)rounds->objects->pdata + first,
                     rounds->loaded - first, on_objects, rounds))
        on_objects(rounds, NULL);
}

void rounds_run(struct rounds *rounds, void (*done)(void *context), void *context)
{
    rounds->done = done;
    rounds->context = context;
    begin_round(rounds);
}
