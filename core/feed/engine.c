#include "feed/engine.h"

#include "feed/activity.h"
#include "feed/inbox.h"
#include "feed/objects.h"
#include "feed/registry.h"
#include "script/deadline.h"

static void hear_change(void *context, const struct change *change)
{
    struct engine *engine = context;
    bool watched = false;

    for (const struct change_event *event = change->events; event != NULL; event = event->next)
        if (event->kind == EVENT_ENTRY || event->kind == EVENT_FEED)
            watched |= registry_hear(engine, event);
    for (const struct change_event *event = change->events; event != NULL; event = event->next) {
        if (event->kind == EVENT_ACTIVITY)
            activities_hear(engine, event, watched);
        else if (event->kind == EVENT_OBJECT)
            objects_hear(engine, event);
    }
    cache_trim(engine, engine->config->memory);
}

static void on_store_ready(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *store)
{
    store_poll(store);
}

static void on_push_turn(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct engine *engine = context;

    inbox_continue_pushes(engine);
    cache_trim(engine, engine->config->memory);
}

struct engine *engine_new(struct event_base *base, struct store *store, struct policy *policy)
{
    struct engine *engine = g_new0(struct engine, 1);

    engine->base = base;
    engine->store = store;
    engine->clock.last = store_facts(store)->last_time;
    engine->store_event =
        event_new(base, store_descriptor(store), EV_READ | EV_PERSIST, on_store_ready, store);
    engine->push_event = evtimer_new(base, on_push_turn, engine);
    event_add(engine->store_event, NULL);
    store_run_callbacks_with(store, stint_run);
    store_observe(store, hear_change, engine);
    engine_set_policy(engine, policy);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (engine == NULL)
        return;
    cache_trim(engine, 0);
    g_warn_if_fail(engine->cache.bytes == 0);
    table_clear(&engine->feeds);
    table_clear(&engine->activities);
    table_clear(&engine->objects);
    table_clear(&engine->computing);
    event_free(engine->store_event);
    event_free(engine->push_event);
    store_close(engine->store);
    config_unref(engine->config);
    g_free(engine);
}

static bool same_layout(const struct config *a, const struct config *b)
{
    if (a == NULL || a->group_count != b->group_count)
        return false;
    for (size_t i = 0; i < a->group_count; i++) {
        const struct group *x = &a->groups[i];
        const struct group *y = &b->groups[i];

        if (strcmp(x->name, y->name) != 0 || g_strcmp0(x->own, y->own) != 0 || x->inbox != y->inbox ||
            x->followers_see_last != y->followers_see_last)
            return false;
    }
    return true;
}

void engine_set_policy(struct engine *engine, struct policy *policy)
{
    const struct config *config = config_ref(policy_config(policy));

    engine->layout += !same_layout(engine->config, config);
    engine->generation++;
    if (engine->config != NULL)
        config_unref(engine->config);
    engine->config = config;
    engine->policy = policy;
    engine->source_depth = SOURCE_DEPTH_MIN;
    for (size_t i = 0; i < config->group_count; i++)
        engine->source_depth = MAX(engine->source_depth, (uint32_t)config->groups[i].inbox);
    cache_trim(engine, config->memory);
}

struct change *engine_change(struct engine *engine)
{
    return change_new(clock_stamp(&engine->clock));
}
