#include "api/presentation.h"

enum { FIELDS, ENRICH, COUNTS, RECENT, OWN, OWN_CHILDREN, OWN_CHILDREN_KINDS, RECENT_LIMIT, KINDS };

struct presentation {
    struct request *request;
    const struct arg_value *args;
    struct enrichment *enrichment; /* NULL if it is plain */
    struct table nodes;            /* by activity, each of which it holds */
};

static void release(void *context)
{
    struct table *nodes = context;

    for (size_t i = 0; i < nodes->capacity; i++)
        if (nodes->slots[i].item != NULL)
            activity_unref(((struct activity_node *)nodes->slots[i].item)->activity);
    table_clear(nodes);
}

static struct presentation *make(struct request *request, const struct arg_value *args,
                                 const struct gate *gate, size_t bytes_each)
{
    struct presentation *presentation = request_state(request, struct presentation);
    struct enrichment_options options = {
        .fields = args[FIELDS].list,
        .kinds = args[KINDS].list,
        .own_children_kinds = args[OWN_CHILDREN_KINDS].list,
        .bytes_each = bytes_each,
        .recent_limit = args[RECENT_LIMIT].integer ?: REACTIONS_SHOWN,
        .references = args[ENRICH].flag,
        .counts = args[COUNTS].flag,
        .recent = args[RECENT].flag,
        .own = args[OWN].flag,
        .own_children = args[OWN_CHILDREN].flag || args[OWN_CHILDREN_KINDS].list != NULL,
    };

    presentation->request = request;
    presentation->args = args;
    if (options.references || options.counts || options.recent || options.own) {
        presentation->enrichment = enrichment_new(request, gate, &options);
        request_defer(request, release, &presentation->nodes);
    }
    return presentation;
}

struct presentation *presentation_new(struct request *request, const struct arg_value *args,
                                      const struct gate *gate)
{
    return make(request, args, gate, 0);
}

struct presentation *presentation_of_references(struct request *request, const struct gate *gate,
                                                size_t bytes_each)
{
    static const struct arg_value args[KINDS + 1] = { [ENRICH] = { "true", .flag = true } };

    return make(request, args, gate, bytes_each);
}

bool presentation_show_own_of(struct presentation *presentation, const char *user)
{
    if (presentation_is_plain(presentation))
        return false;
    struct enrichment_options *options = &presentation->enrichment->options;
    options->own_user = options->own_children_user = user;
    return options->own || options->own_children;
}

bool presentation_is_enriched(const struct presentation *presentation)
{
    return presentation->args[ENRICH].flag;
}

bool presentation_is_plain(const struct presentation *presentation)
{
    return presentation->enrichment == NULL;
}

static bool is_node_of(const void *node, const void *activity)
{
    return ((const struct activity_node *)node)->activity == activity;
}

static const struct activity_node *node_of(const struct presentation *presentation,
                                           const struct activity *activity)
{
    return table_find(&presentation->nodes, key_hash(activity->record.key), is_node_of, activity);
}

void presentation_expect(struct presentation *presentation, const struct activity *activity)
{
    enrichment_expect_activity(presentation->enrichment, activity);
}

void presentation_add(struct presentation *presentation, struct activity *activity)
{
    if (presentation_is_plain(presentation))
        request_defer(presentation->request, (GDestroyNotify)activity_unref, activity_ref(activity));
    else if (node_of(presentation, activity) == NULL)
        table_add(&presentation->nodes, key_hash(activity->record.key),
                  enrichment_add_activity(presentation->enrichment, activity_ref(activity)));
}

void presentation_load(struct presentation *presentation, void (*done)(void *context), void *context)
{
    if (presentation_is_plain(presentation))
        done(context);
    else
        rounds_run(&presentation->enrichment->rounds, done, context);
}

void presentation_write_open(struct presentation *presentation, GString *out, const struct activity *activity,
                             const char *origin)
{
    const struct activity_node *node = node_of(presentation, activity);

    if (node == NULL) {
        render_open_activity(out, activity, origin, presentation->args[FIELDS].list);
        return;
    }
    if (presentation->enrichment->options.bytes_each > 0)
        presentation->enrichment->bytes = 0;
    enrichment_write_activity(presentation->enrichment, out, node, origin);
}

int64_t presentation_queries(const struct presentation *presentation)
{
    return presentation_is_plain(presentation) ? 0 : presentation->enrichment->rounds.queries;
}
