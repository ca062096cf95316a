#include "api/presentation.h"

enum { FIELDS, ENRICH };

struct presentation {
    struct request *request;
    const struct arg_value *args;
    const struct gate *gate;
    int64_t queries;
};

struct presentation *presentation_new(struct request *request, const struct arg_value *args,
                                      const struct gate *gate)
{
    struct presentation *presentation = request_state(request, struct presentation);

    *presentation = (struct presentation){ .request = request, .args = args, .gate = gate };
    return presentation;
}

bool presentation_is_enriched(const struct presentation *presentation)
{
    return presentation->args[ENRICH].flag;
}

bool presentation_is_plain(const struct presentation *presentation)
{
    return !presentation_is_enriched(presentation);
}

void presentation_add(struct presentation *presentation, struct activity *activity)
{
    request_defer(presentation->request, (GDestroyNotify)activity_unref, activity_ref(activity));
}

void presentation_load(G_GNUC_UNUSED struct presentation *presentation, void (*done)(void *context),
                       void *context)
{
    done(context);
}

void presentation_write_open(struct presentation *presentation, GString *out, const struct activity *activity,
                             const char *origin)
{
    render_open_activity(out, activity, origin, presentation->args[FIELDS].list);
}

int64_t presentation_queries(const struct presentation *presentation)
{
    return presentation->queries;
}
