#include "feed/inbox.h"

#include "feed/warm.h"

/* Listeners visited in one turn of the loop. */
#define PUSH_SLICE 2048

/* Each read looks through the unfinished pushes, so past this many the oldest is finished at once. */
#define UNFINISHED_PUSHES_MAX 64

#define PREFETCH_AHEAD 8

struct push {
    struct entry *entry;
    uint32_t left; /* counts down, since a listener that leaves is replaced by the last */
};

static bool is_pushed(struct engine *engine, struct feed *feed)
{
    if (feed->decided != engine->generation) {
        feed->pushed = policy_pushes(engine->policy,
                                     &(struct feed_facts){ feed->name, feed->followers, feed->following });
        feed->decided = engine->generation;
    }
    return feed->pushed;
}

void inbox_drop(struct engine *engine, struct view *view)
{
    engine->counts.inbox_entries -= view->inbox.count;
    run_clear(&engine->cache.bytes, &view->inbox);
    view->generation = 0;
}

static void build(struct engine *engine, struct view *view)
{
    size_t *ledger = &engine->cache.bytes;
    g_autofree uint32_t *indexes = g_new(uint32_t, view->link_count);
    uint32_t pushed = 0;
    uint32_t first_pulled = view->link_count;
    struct merge merge = { .from = KEY_TOP, .to = KEY_BOTTOM, .want = view->inbox_depth };

    inbox_drop(engine, view);
    for (uint32_t i = 0; i < view->link_count; i++) {
        const struct link *link = &view->links[i];
        bool push = view->inbox_depth > 0 && link->see_last == 0 && is_pushed(engine, link->feed);

        indexes[push ? pushed++ : --first_pulled] = i;
    }
    view->pulled_count = view->link_count - pushed;
    view->pulled = counted_realloc(ledger, view->pulled, view->pulled_count * sizeof *indexes);
    for (uint32_t i = 0; i < view->pulled_count; i++)
        view->pulled[i] = indexes[view->link_count - 1 - i];

    warm_merge(&merge, view, indexes, pushed, false);
    run_reserve(ledger, &view->inbox, merge.route_count);
    for (size_t i = merge.route_count; i-- > 0;)
        run_insert(ledger, &view->inbox, view->inbox.count, merge.routes[i].entry);
    view->inbox.floor = merge.rest;
    view->generation = engine->generation;
    engine->counts.inbox_entries += view->inbox.count;
    merge_clear(&merge);
}

static void offer(struct engine *engine, struct view *view, enum appetite appetite, struct entry *entry)
{
    struct run *inbox = &view->inbox;

    if (appetite == TAKES_NONE || (appetite == TAKES_REACHING && !entry->reaches) ||
        view->generation != engine->generation || view->inbox_depth == 0 ||
        !key_less(inbox->floor, entry->key))
        return;
    uint32_t rank = run_rank(inbox, entry->key);
    for (uint32_t i = rank; i > 0 && key_equal(inbox->items[i - 1]->key, entry->key); i--)
        if (inbox->items[i - 1] == entry)
            return;
    engine->counts.inbox_entries -= inbox->count;
    run_insert(&engine->cache.bytes, inbox, rank, entry);
    run_trim(&engine->cache.bytes, inbox, view->inbox_depth, false);
    engine->counts.inbox_entries += inbox->count;
    engine->counts.pushes++;
}

/* A view may have been loaded since the push began, with a window that opened after the entry arrived. */
static void offer_late(struct engine *engine, struct view *view, const struct link *link, struct entry *entry)
{
    if (link_admits(link, entry->key, entry->arrived, entry->reaches))
        offer(engine, view, link_appetite(link), entry);
}

void inbox_prepare(struct engine *engine, struct view *view)
{
    if (view->generation != engine->generation)
        build(engine, view);
    for (const GList *item = engine->pushes.head; item != NULL; item = item->next) {
        struct entry *entry = ((const struct push *)item->data)->entry;
        const struct link *link = view_find_link(view, entry->feed->hash, entry->feed->name);

        for (size_t i = link != NULL ? link - view->links + 1 : 0;
             i-- > 0 && view->links[i].feed == entry->feed;)
            offer_late(engine, view, &view->links[i], entry);
    }
}

/* Returns whether the push is finished. */
static bool push_some(struct engine *engine, struct push *push, uint32_t most, bool late)
{
    struct entry *entry = push->entry;
    const struct listener *listeners = entry->feed->listeners;

    push->left = MIN(push->left, entry->feed->listener_count);
    for (; push->left > 0 && most > 0; most--) {
        const struct listener *listener = &listeners[--push->left];

        if (push->left >= 2 * PREFETCH_AHEAD) {
            const struct run *near = &(listener - PREFETCH_AHEAD)->view->inbox;

            __builtin_prefetch(&(listener - 2 * PREFETCH_AHEAD)->view->inbox.floor);
            if (near->count > 0)
                __builtin_prefetch(&near->items[near->count - 1]);
        }
        if (late)
            offer_late(engine, listener->view, &listener->view->links[listener->link], entry);
        else
            offer(engine, listener->view, listener->appetite, entry);
    }
    return push->left == 0;
}

static void end_push(struct engine *engine, GList *item)
{
    g_autofree struct push *push = item->data;

    entry_release(&engine->cache.bytes, push->entry);
    g_queue_delete_link(&engine->pushes, item);
}

static void continue_oldest(struct engine *engine, uint32_t most)
{
    if (engine->pushes.head != NULL && push_some(engine, engine->pushes.head->data, most, true))
        end_push(engine, engine->pushes.head);
    if (engine->pushes.head != NULL)
        evtimer_add(engine->push_event, &(struct timeval){ 0 });
}

void inbox_push(struct engine *engine, struct entry *entry)
{
    struct push push = { entry, entry->feed->listener_count };

    /* An undecided feed is in no current inbox. */
    if (entry->feed->decided != engine->generation || !entry->feed->pushed ||
        push_some(engine, &push, PUSH_SLICE, false))
        return;
    entry->references++;
    g_queue_push_tail(&engine->pushes, g_memdup2(&push, sizeof push));
    continue_oldest(engine, engine->pushes.length > UNFINISHED_PUSHES_MAX ? UINT32_MAX : 0);
}

void inbox_continue_pushes(struct engine *engine)
{
    continue_oldest(engine, PUSH_SLICE);
}

void inbox_cancel_pushes(struct engine *engine, const struct feed *feed)
{
    for (GList *item = engine->pushes.head, *next = NULL; item != NULL; item = next) {
        next = item->next;
        if (((const struct push *)item->data)->entry->feed == feed)
            end_push(engine, item);
    }
}

void inbox_reconsider(struct engine *engine, struct feed *feed)
{
    bool was_pushed = feed->pushed;

    if (feed->decided != engine->generation)
        return;
    feed->decided = 0;
    if (is_pushed(engine, feed) != was_pushed)
        for (uint32_t i = 0; i < feed->listener_count; i++)
            feed->listeners[i].view->generation = 0;
}
