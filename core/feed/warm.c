#include "feed/warm.h"

#include "base/arena.h"

#define INBOX_LANE UINT32_MAX
#define LANES_ON_STACK 256
#define PREFETCH_MAX 32

struct cursor {
    const struct run *run;
    uint32_t left; /* the current entry is run->items[left] */
    struct key lowest;
};

struct warm_driver {
    struct lane_driver driver;
    struct merge *merge;
    const struct view *view;
    struct cursor inbox;
    struct arena cursors;
};

/* If the run holds fewer than n, its floor stops the lane first. */
static struct key nth_newest(const struct run *run, uint32_t n)
{
    for (uint32_t i = run->count; i-- > 0;)
        if (run->items[i]->reaches && --n == 0)
            return run->items[i]->key;
    return KEY_BOTTOM;
}

static struct cursor *open_cursor(struct warm_driver *warm, const struct link *link, struct key from)
{
    struct cursor *cursor = link != NULL ? arena_new(&warm->cursors, struct cursor, 1) : &warm->inbox;

    cursor->run = link != NULL ? &link->feed->entries : &warm->view->inbox;
    cursor->left = run_rank(cursor->run, from);
    cursor->lowest = link != NULL ? link_lowest(link) : KEY_BOTTOM;
    if (link != NULL && link->see_last > 0)
        cursor->lowest = key_max(cursor->lowest, nth_newest(cursor->run, link->see_last));
    if (link == NULL)
        for (uint32_t i = 1; i <= cursor->left && i <= warm->merge->want + 1 && i <= PREFETCH_MAX; i++)
            __builtin_prefetch(cursor->run->items[cursor->left - i]);
    return cursor;
}

static void advance(struct lane_driver *driver, struct lane *lane)
{
    struct warm_driver *warm = (struct warm_driver *)driver;
    const struct link *link = lane->index != INBOX_LANE ? &warm->view->links[lane->index] : NULL;

    if (lane->state == LANE_BOUND)
        lane->cursor = open_cursor(warm, link, lane->head);
    struct cursor *cursor = lane->cursor;
    struct key floor = cursor->run->floor;

    /* A trimmed inbox may still hold some of the routes at its floor. */
    while (cursor->left > 0 && key_less(floor, cursor->run->items[cursor->left - 1]->key)) {
        const struct entry *entry = cursor->run->items[--cursor->left];

        warm->merge->entries_read++;
        if (key_less(entry->key, cursor->lowest))
            break;
        if (entry->state == ENTRY_REMOVED ||
            (link != NULL && !link_admits(link, entry->key, entry->arrived, entry->reaches)))
            continue;
        lane->head = entry->key;
        lane->state = LANE_ENTRY;
        /* Another route of this activity may be the forgotten one. */
        for (uint32_t i = cursor->left + 1; i-- > 0 && key_equal(cursor->run->items[i]->key, entry->key);)
            if (cursor->run->items[i]->state == ENTRY_FORGOTTEN)
                lane->state = LANE_HORIZON;
        return;
    }
    lane->head = key_min(lane->head, floor);
    lane->state = key_equal(floor, KEY_BOTTOM) || key_less(floor, cursor->lowest) ? LANE_END : LANE_HORIZON;
}

static struct route current_route(G_GNUC_UNUSED struct lane_driver *driver, const struct lane *lane)
{
    const struct cursor *cursor = lane->cursor;
    struct entry *entry = cursor->run->items[cursor->left];

    __builtin_prefetch(entry->feed->name);
    return (struct route){ entry->key, entry->arrived, entry->feed, entry };
}

void warm_merge(struct merge *merge, const struct view *view, const uint32_t *indexes, size_t count,
                bool with_inbox)
{
    struct warm_driver warm = { .driver = { advance, current_route }, .merge = merge, .view = view };
    struct lane on_stack[LANES_ON_STACK];
    g_autofree struct lane *on_heap = count < LANES_ON_STACK ? NULL : g_new(struct lane, count + 1);
    struct lane *lanes = on_heap != NULL ? on_heap : on_stack;
    size_t lane_count = 0;

    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(view->links[indexes[i]].feed);
    for (size_t i = 0; i < count; i++)
        merge_add_link(merge, lanes, &lane_count, view, indexes[i]);
    if (with_inbox)
        lanes[lane_count++] = (struct lane){ merge->from, INBOX_LANE, LANE_BOUND, NULL };
    merge_run(merge, lanes, lane_count, &warm.driver);
    arena_clear(&warm.cursors);
}
