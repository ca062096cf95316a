#include "feed/scan.h"

/* Bounds the activities that one round holds, and the keys that it passes over unread. */
#define ROUND_ACTIVITIES_MAX 256
#define ROUND_SKIPS_MAX 4096

#define PREFETCH_AHEAD 4

static void finish(struct scan *scan)
{
    bool cold = scan->candidates.queries + scan->fetch.queries > 0;

    *(cold ? &scan->engine->counts.cold_reads : &scan->engine->counts.warm_reads) += 1;
    candidates_clear(&scan->candidates);
    fetch_clear(&scan->fetch);
    scan->done(scan, !scan->failed);
}

static void refuse(struct scan *scan, bool too_deep)
{
    if (too_deep)
        fail(scan->err, ERROR_INPUT, "this page lies past the depth of %s feeds, which is %d activities",
             scan->group->name, scan->group->depth);
    else
        fail(scan->err, ERROR_INPUT, "this page lies past the max_age of %s feeds, which is %g days",
             scan->group->name, (double)scan->group->max_age / (86400.0 * SECOND));
    scan->finished = scan->failed = true;
}

/* Counts a candidate against the group's `depth` and `max_age`, and ends the scan if it lies past either. */
static bool passes_limits(struct scan *scan, struct key key)
{
    bool too_deep = scan->group->depth > 0 && scan->depth >= scan->group->depth;

    scan->depth++;
    if (!too_deep && key.time >= scan->oldest)
        return true;
    if (scan->is_later_page && scan->taken == 0)
        refuse(scan, too_deep);
    if (scan->taken == 0)
        scan->last = key_above(key);
    scan->finished = scan->more = true;
    return false;
}

static size_t end_of_routes(const struct merge *merge, size_t first)
{
    size_t end = first + 1;

    while (end < merge->route_count && key_equal(merge->routes[end].key, merge->routes[first].key))
        end++;
    return end;
}

static bool needs_no_judging(const struct scan *scan)
{
    return scan->wants == NULL && gate_is_idle(scan->gate);
}

/* One more than the page, to learn whether there is a next. It grows with what was hidden so far. */
static size_t activities_wanted(const struct scan *scan)
{
    int64_t wanted =
        scan->limit - scan->taken + 1 + scan->hidden + (needs_no_judging(scan) ? 0 : scan->offset);

    return MIN(wanted, ROUND_ACTIVITIES_MAX);
}

/* Passes over the candidates that need not be read, and lists the next ones for fetching. */
static void choose_activities(struct scan *scan)
{
    struct merge *merge = &scan->candidates.merge;
    size_t route = 0;

    for (; route < merge->route_count; route = end_of_routes(merge, route)) {
        struct key key = merge->routes[route].key;
        bool above_cursor = key_less(scan->from, key);

        if ((!above_cursor && (scan->offset == 0 || !needs_no_judging(scan))) || !passes_limits(scan, key))
            break;
        scan->offset -= !above_cursor;
    }
    scan->first_route = route;
    fetch_reset(&scan->fetch);
    for (size_t wanted = scan->finished ? 0 : activities_wanted(scan);
         route < merge->route_count && wanted > 0; route = end_of_routes(merge, route), wanted--)
        fetch_add(&scan->fetch, merge->routes[route].key);
    merge->from = route < merge->route_count ? merge->routes[route].key : merge->rest;
}

/* Sets the item's origin from the routes that the gate lets through. */
static enum passage judge(struct scan *scan, struct item *item, size_t first, size_t end)
{
    const struct record *record = &item->activity->record;
    bool idle = scan->gate_is_idle;
    bool routed = false;

    if (scan->wants != NULL && !scan->wants(scan, item->activity))
        return GATE_HIDES;
    for (size_t i = first; i < end; i++) {
        const struct via *via = &scan->candidates.vias[i];
        struct follow_facts follow = { .source = scan->feed, .target = via->source, .data = via->data };
        enum passage passage = idle ? GATE_SHOWS
                                    : gate_check_route(scan->gate, record, scan->feed, scan->group,
                                                       via->source != NULL ? &follow : NULL, scan->err);

        if (passage == GATE_FAILS)
            return passage;
        if (passage == GATE_HIDES)
            continue;
        if (!routed || g_strcmp0(via->source, item->origin) < 0)
            item->origin = via->source;
        item->arrived = MIN(item->arrived, scan->candidates.merge.routes[i].arrived);
        routed = true;
    }
    if (!routed)
        return GATE_HIDES;
    return idle ? GATE_SHOWS : gate_check(scan->gate, record, scan->err);
}

static void count_item(struct scan *scan, const struct item *item, struct key key, enum passage passage)
{
    scan->examined++;
    if (passage == GATE_FAILS) {
        scan->finished = scan->failed = true;
    } else if (passage == GATE_HIDES) {
        if (++scan->hidden < SCAN_HIDDEN_MAX)
            return;
        scan->last = scan->taken < scan->limit || scan->offset > 0 ? key : scan->last;
        scan->finished = scan->more = true;
    } else if (scan->offset > 0) {
        scan->offset--;
    } else if (scan->taken == scan->limit) {
        scan->finished = scan->more = true;
    } else {
        scan->taken++;
        scan->last = key;
        if (!scan->take(scan, item))
            scan->limit = scan->taken;
    }
}

static void judge_fetched(struct scan *scan)
{
    const struct merge *merge = &scan->candidates.merge;
    size_t route = scan->first_route;

    if (scan->fetch.failed)
        scan->finished = scan->failed = true;
    scan->gate_is_idle = gate_is_idle(scan->gate);
    for (size_t i = 0; i < MIN(scan->fetch.count, PREFETCH_AHEAD); i++)
        activity_prefetch_text(scan->fetch.slots[i].activity);
    for (size_t i = 0; i < scan->fetch.count && !scan->finished; i++) {
        const struct fetch_slot *slot = &scan->fetch.slots[i];
        struct item item = { .activity = slot->activity, .arrived = INT64_MAX };
        size_t end = end_of_routes(merge, route);

        if (i + PREFETCH_AHEAD < scan->fetch.count)
            activity_prefetch_text(slot[PREFETCH_AHEAD].activity);
        if (passes_limits(scan, slot->key))
            count_item(scan, &item, slot->key,
                       item.activity != NULL ? judge(scan, &item, route, end) : GATE_HIDES);
        route = end;
    }
    scan->finished |= key_equal(merge->from, KEY_BOTTOM);
}

/* Returns false if the round has to wait for the store. */
static bool judge_candidates(struct scan *scan)
{
    choose_activities(scan);
    if (!fetch_start(&scan->fetch)) {
        candidates_detach(&scan->candidates);
        return false;
    }
    judge_fetched(scan);
    return true;
}

/* Whether memory should have had the next candidates. The margin keeps a refill from following each removal.
 */
static bool is_near_top(const struct scan *scan)
{
    int64_t kept = scan->candidates.kept;

    return key_equal(scan->from, KEY_TOP) && scan->depth < (scan->reads_window ? kept - kept / 8 : kept / 2);
}

static void run_rounds(struct scan *scan)
{
    struct merge *merge = &scan->candidates.merge;

    while (!scan->finished) {
        int64_t skips = needs_no_judging(scan) ? scan->offset : 0;

        if (key_less(scan->from, merge->from))
            skips = scan->group->depth - scan->depth;
        merge->want = MIN(skips, ROUND_SKIPS_MAX) + activities_wanted(scan);
        if (!candidates_next(&scan->candidates, is_near_top(scan)) || !judge_candidates(scan))
            return;
    }
    finish(scan);
}

static void on_candidates(struct candidates *candidates, bool ok)
{
    struct scan *scan = CONTAINER_OF(candidates, struct scan, candidates);

    scan->finished = scan->failed = !ok;
    if (!ok || judge_candidates(scan))
        run_rounds(scan);
}

static void on_fetched(struct fetch *fetch)
{
    struct scan *scan = CONTAINER_OF(fetch, struct scan, fetch);

    judge_fetched(scan);
    run_rounds(scan);
}

void scan_aim_at_window(struct scan *scan)
{
    scan->from = KEY_TOP;
    scan->to = KEY_BOTTOM;
    scan->limit = scan->group->window;
    scan->reads_window = true;
}

void scan_start(struct scan *scan)
{
    const struct group *group = scan->group;

    scan->fetch = (struct fetch){ .engine = scan->engine, .err = scan->err, .done = on_fetched };
    scan->candidates = (struct candidates){
        .engine = scan->engine,
        .config = scan->config,
        .feed = scan->feed,
        .err = scan->err,
        .done = on_candidates,
        .kept = group->inbox > 0 ? MAX(group->inbox, SOURCE_DEPTH_MIN) : scan->engine->source_depth,
        .dates_by_follows = scan->reads_window,
        /* Only counting from the top can tell how deep a cursor lies. */
        .merge = { .from = group->depth > 0 ? KEY_TOP : scan->from, .to = scan->to },
    };
    scan->is_later_page = !scan->only_counts && (scan->offset > 0 || !key_equal(scan->from, KEY_TOP));
    scan->oldest = group->max_age > 0 ? clock_now(&scan->engine->clock) - group->max_age : INT64_MIN;
    if (scan->from.time < scan->oldest)
        refuse(scan, false);
    run_rounds(scan);
}
