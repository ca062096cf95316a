#include "feed/candidates.h"

#include "feed/inbox.h"
#include "feed/registry.h"
#include "feed/warm.h"

/* What a first read loads. Most readers never go further, and those who do get the whole inbox next. */
#define SHALLOW_DEPTH 64

/* The links to one feed are next to each other, oldest window first. */
static int64_t admitted_at(const struct view *view, const struct route *route)
{
    size_t end = view_find_link(view, route->feed->hash, route->feed->name) - view->links + 1;
    int64_t opened = 0;

    for (size_t i = end; i-- > 0 && view->links[i].feed == route->feed;)
        if (link_admits(&view->links[i], route->key, route->arrived, true))
            opened = view->links[i].window.opened;
    return MAX(route->arrived, opened);
}

static void describe_routes(struct candidates *candidates, const struct view *view)
{
    const struct merge *merge = &candidates->merge;

    if (candidates->via_capacity < merge->route_capacity) {
        candidates->via_capacity = merge->route_capacity;
        candidates->vias = g_renew(struct via, candidates->vias, candidates->via_capacity);
    }
    for (size_t i = 0; i < merge->route_count; i++) {
        const struct feed *feed = merge->routes[i].feed;
        const struct link_extra *extra =
            view->has_data ? view_find_link(view, feed->hash, feed->name)->extra : NULL;

        candidates->vias[i] = (struct via){ feed != view->feed ? feed->name : NULL, { 0 } };
        if (candidates->dates_by_follows && feed != view->feed)
            merge->routes[i].arrived = admitted_at(view, &merge->routes[i]);
        if (extra != NULL)
            candidates->vias[i].data = (struct slice){ extra->data, extra->data_length };
    }
    candidates->sources = view->link_count - 1;
    candidates->detached = false;
}

void candidates_detach(struct candidates *candidates)
{
    for (size_t i = 0; !candidates->detached && i < candidates->merge.route_count; i++) {
        struct via *via = &candidates->vias[i];

        via->source = arena_text(&candidates->copies, via->source);
        via->data = arena_slice(&candidates->copies, via->data);
    }
    candidates->detached = true;
}

static void merge_in_store(struct read_job *job, struct db *db)
{
    struct candidates *candidates = (struct candidates *)job;

    cold_merge(&candidates->cold, &candidates->merge, db);
}

static void take_from_store(struct read_job *job)
{
    struct candidates *candidates = (struct candidates *)job;
    struct cold_read *cold = &candidates->cold;

    describe_routes(candidates, cold->view);
    candidates_detach(candidates);
    candidates->queries += job->queries;
    candidates->pulled_sources = candidates->sources;
    cold->view->layout = candidates->layout;
    cold->view->deep = cold->warm_depth >= cold->source_depth;
    if (job->failure == NULL && cold->warm_depth > 0)
        registry_adopt(candidates->engine, cold->view, cold->bytes, job);
    else
        registry_discard(&cold->bytes, cold->view);
    if (job->failure != NULL)
        *candidates->err = *job->failure;
    candidates->done(candidates, job->failure == NULL);
}

static bool take_from_memory(struct candidates *candidates, struct view *view)
{
    struct merge *merge = &candidates->merge;

    inbox_prepare(candidates->engine, view);
    merge->burying = view->tombstones != NULL ? view : NULL;
    warm_merge(merge, view, view->pulled, view->pulled_count, true);
    if (merge->found == 0 && !key_equal(merge->rest, KEY_BOTTOM))
        return false;
    describe_routes(candidates, view);
    candidates->pulled_sources = MIN(view->pulled_count, candidates->sources);
    candidates->inbox_entries = view->inbox.count;
    return true;
}

bool candidates_next(struct candidates *candidates, bool near_top)
{
    struct engine *engine = candidates->engine;
    struct view *view = registry_find_view(engine, candidates->feed);
    size_t warm_depth = view == NULL ? SHALLOW_DEPTH : !view->deep || near_top ? candidates->kept : 0;

    arena_clear(&candidates->copies);
    if (view != NULL && take_from_memory(candidates, view))
        return true;
    /* A read that began before a reload goes on under the old settings, and leaves nothing behind. */
    candidates->cold =
        (struct cold_read){ .feed = candidates->feed,
                            .config = candidates->config,
                            .source_depth = candidates->kept,
                            .warm_depth = candidates->config == engine->config ? warm_depth : 0 };
    candidates->layout = engine->layout;
    candidates->from_store = true;
    candidates->job = (struct read_job){ .run = merge_in_store, .done = take_from_store };
    store_read(engine->store, &candidates->job);
    return false;
}

void candidates_clear(struct candidates *candidates)
{
    merge_clear(&candidates->merge);
    arena_clear(&candidates->copies);
    g_free(g_steal_pointer(&candidates->vias));
    candidates->via_capacity = 0;
}
