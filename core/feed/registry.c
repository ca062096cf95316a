#include "feed/registry.h"

#include "feed/inbox.h"

static bool is_named(const void *feed, const void *name)
{
    return strcmp(((const struct feed *)feed)->name, name) == 0;
}

static struct feed *find_feed(const struct engine *engine, uint64_t hash, const char *name)
{
    return table_find(&engine->feeds, hash, is_named, name);
}

static void start_listening(struct engine *engine, struct view *view, uint32_t index)
{
    struct link *link = &view->links[index];
    struct feed *feed = link->feed;

    if (feed->listener_count == feed->listener_capacity) {
        feed->listener_capacity += feed->listener_capacity / 2 + 1;
        feed->listeners = counted_realloc(&engine->cache.bytes, feed->listeners,
                                          feed->listener_capacity * sizeof *feed->listeners);
    }
    link->listener = feed->listener_count++;
    feed->listeners[link->listener] = (struct listener){ view, index, link_appetite(link) };
}

static void stop_listening(struct engine *engine, const struct link *link)
{
    struct feed *feed = link->feed;
    struct listener last = feed->listeners[--feed->listener_count];

    feed->listeners[link->listener] = last;
    last.view->links[last.link].listener = link->listener;
    if (feed->listener_count > 0)
        return;
    inbox_cancel_pushes(engine, feed);
    table_remove(&engine->feeds, feed->hash, feed);
    feed_free(&engine->cache.bytes, feed);
}

static void drop_view(struct engine *engine, struct cached *item)
{
    struct view *view = (struct view *)item;

    cache_forget(&engine->cache, item);
    inbox_drop(engine, view);
    view->feed->view = NULL;
    for (uint32_t i = 0; i < view->link_count; i++)
        stop_listening(engine, &view->links[i]);
    view_free(&engine->cache.bytes, view);
    engine->counts.views--;
}

struct view *registry_find_view(struct engine *engine, const char *name)
{
    const struct feed *feed = find_feed(engine, hash_text(name), name);
    struct view *view = feed != NULL ? feed->view : NULL;

    if (view == NULL || view->layout != engine->layout)
        return NULL;
    view->cached.used = true;
    return view;
}

/* The links to one feed are next to each other. */
static bool is_last_link_to_its_feed(const struct view *view, uint32_t index)
{
    return index + 1 == view->link_count || view->links[index + 1].feed != view->links[index].feed;
}

void registry_discard(size_t *ledger, struct view *view)
{
    for (uint32_t i = 0; i < view->link_count; i++)
        if (is_last_link_to_its_feed(view, i))
            feed_free(ledger, view->links[i].feed);
    view_free(ledger, view);
}

struct catching_up {
    struct engine *engine;
    struct view *view;
    bool outdated;
};

static void catch_up(void *context, const struct change_event *event)
{
    struct catching_up *state = context;
    size_t *ledger = &state->engine->cache.bytes;

    if (state->outdated || (event->kind != EVENT_ENTRY && event->kind != EVENT_FEED))
        return;
    const struct link *link = view_find_link(state->view, hash_text(event->name), event->name);
    if (link == NULL)
        return;
    state->outdated = event->kind == EVENT_FEED && event->feed.sources_changed && link->kind == LINK_SELF;
    struct entry *entry = feed_hear(ledger, link->feed, event, state->engine->source_depth);
    if (entry != NULL)
        entry_release(ledger, entry);
}

/* Returns the registry's feed of that name, which may be `loaded` itself. */
static struct feed *adopt_feed(struct engine *engine, struct feed *loaded)
{
    struct feed *known = find_feed(engine, loaded->hash, loaded->name);

    if (known == NULL) {
        table_add(&engine->feeds, loaded->hash, loaded);
        return loaded;
    }
    feed_deepen(&engine->cache.bytes, known, loaded);
    feed_free(&engine->cache.bytes, loaded);
    return known;
}

void registry_adopt(struct engine *engine, struct view *view, size_t bytes, const struct read_job *job)
{
    struct catching_up state = { engine, view, view->layout != engine->layout };

    engine->cache.bytes += bytes;
    store_replay(engine->store, job, catch_up, &state);
    /* One that fills most of the budget would only push out all the others, and then go itself. */
    if (state.outdated || bytes > engine->config->memory / 2) {
        registry_discard(&engine->cache.bytes, view);
        return;
    }
    for (uint32_t first = 0, i = 0; i < view->link_count; i++) {
        if (!is_last_link_to_its_feed(view, i))
            continue;
        struct feed *feed = adopt_feed(engine, view->links[i].feed);
        for (; first <= i; first++) {
            view->links[first].feed = feed;
            start_listening(engine, view, first);
            if (view->links[first].kind == LINK_SELF)
                view->feed = feed;
        }
    }
    if (view->feed->view != NULL)
        drop_view(engine, &view->feed->view->cached);
    view->feed->view = view;
    engine->counts.views++;
    cache_admit(&engine->cache, &view->cached, drop_view);
    inbox_prepare(engine, view);
    cache_trim(engine, engine->config->memory);
}

bool registry_hear(struct engine *engine, const struct change_event *event)
{
    struct feed *feed = find_feed(engine, hash_text(event->name), event->name);

    if (feed == NULL)
        return false;
    struct entry *entry = feed_hear(&engine->cache.bytes, feed, event, engine->source_depth);
    if (entry != NULL) {
        inbox_push(engine, entry);
        entry_release(&engine->cache.bytes, entry);
        return true;
    }
    if (event->kind == EVENT_FEED) {
        inbox_reconsider(engine, feed);
        if (event->feed.sources_changed && feed->view != NULL)
            drop_view(engine, &feed->view->cached);
    }
    return false;
}
