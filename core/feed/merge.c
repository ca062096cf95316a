#include "feed/merge.h"

/* On a tie the lane that may hide another route comes first, so no activity is emitted with routes missing.
 */
static bool comes_first(const struct lane *a, const struct lane *b)
{
    if (a->head.time != b->head.time)
        return a->head.time > b->head.time;
    return a->head.tag != b->head.tag ? a->head.tag > b->head.tag : a->state > b->state;
}

static void sift_down(struct lane *heap, size_t count, size_t at)
{
    struct lane sinking = heap[at];

    for (size_t child = 0; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static bool is_last_found(const struct merge *merge, struct key key)
{
    return merge->route_count > 0 && key_equal(merge->routes[merge->route_count - 1].key, key);
}

static void emit(struct merge *merge, struct route route)
{
    if (merge->burying != NULL && route.feed != merge->burying->feed &&
        view_buries(merge->burying, route.key))
        return;
    if (merge->route_count == merge->route_capacity) {
        merge->route_capacity = MAX(merge->route_capacity * 2, 25);
        merge->routes = g_renew(struct route, merge->routes, merge->route_capacity);
    }
    merge->found += !is_last_found(merge, route.key);
    merge->routes[merge->route_count++] = route;
}

void merge_run(struct merge *merge, struct lane *lanes, size_t count, struct lane_driver *driver)
{
    struct lane *top = lanes;

    merge->route_count = merge->found = 0;
    merge->rest = KEY_BOTTOM;
    for (size_t i = count / 2; i-- > 0;)
        sift_down(lanes, count, i);
    while (count > 0 && !key_less(top->head, merge->to)) {
        if (top->state == LANE_HORIZON || (merge->found == merge->want && !is_last_found(merge, top->head))) {
            merge->rest = top->head;
            return;
        }
        if (top->state == LANE_ENTRY)
            emit(merge, driver->route(driver, top));
        driver->advance(driver, top);
        if (top->state == LANE_END)
            *top = lanes[--count];
        if (count > 1)
            sift_down(lanes, count, 0);
    }
}

void merge_clear(struct merge *merge)
{
    g_free(g_steal_pointer(&merge->routes));
    merge->route_count = merge->route_capacity = 0;
}
