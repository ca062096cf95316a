#include "feed/cold.h"

#include "base/arena.h"
#include "base/name.h"
#include "store/entries.h"

#include <stdlib.h>

#define BATCH_MAX 512

/* A link, with what only the store's lanes need. */
struct loaded_link {
    struct link link;
    int64_t feed_id;
};

struct cursor {
    struct entry_row *rows;
    size_t capacity;
    size_t count;
    size_t at;       /* the current entry is rows[at - 1] */
    struct key next; /* where the next batch starts; KEY_BOTTOM after the last */
    struct key lowest;
};

struct cold_driver {
    struct lane_driver driver;
    struct cold_read *read;
    struct db *db;
    GArray *links;
    struct merge *merge;
    bool warming;
    size_t first_batch;
    struct arena cursors;
};

static struct link *add_link(struct cold_driver *cold, const struct feed_row *row, enum link_kind kind)
{
    struct loaded_link loaded = {
        { .feed = feed_new(&cold->read->bytes, row), .window = { KEY_BOTTOM, 0, WINDOW_OPEN }, .kind = kind },
        row->id,
    };

    g_array_append_val(cold->links, loaded);
    return &g_array_index(cold->links, struct loaded_link, cold->links->len - 1).link;
}

static void add_window(void *context, const struct window_row *row)
{
    struct cold_driver *cold = context;
    const struct group *group = config_group(cold->read->config, row->target.name);
    struct link *link = add_link(cold, &row->target, LINK_FOLLOW);

    link->window = row->window;
    link->see_last = group != NULL ? group->followers_see_last : 0;
    if (row->window.closed == WINDOW_OPEN && row->data.length == 0)
        return;
    link->extra = counted_new(&cold->read->bytes, sizeof *link->extra + row->data.length);
    link->extra->ceiling = row->ceiling;
    link->extra->data_length = row->data.length;
    if (row->data.length > 0) {
        memcpy(link->extra->data, row->data.bytes, row->data.length);
        cold->read->view->has_data = true;
    }
}

static int compare_links(const void *a, const void *b)
{
    const struct link *x = a;
    const struct link *y = b;

    if (x->feed->hash != y->feed->hash)
        return x->feed->hash < y->feed->hash ? -1 : 1;
    int by_name = strcmp(x->feed->name, y->feed->name);
    return by_name != 0 ? by_name
                        : (x->window.opened > y->window.opened) - (x->window.opened < y->window.opened);
}

static void load_view(struct cold_driver *cold)
{
    struct cold_read *read = cold->read;
    const struct group *group = config_group(read->config, read->feed);
    struct feed_row self = feed_row_find(cold->db, read->feed);
    struct view *view = read->view = counted_new(&read->bytes, sizeof *view);

    view->feed = add_link(cold, &self, LINK_SELF)->feed;
    if (group->own != NULL && strcmp(group->own, group->name) != 0) {
        g_autofree char *name = g_strconcat(group->own, ":", feed_name_id(read->feed), NULL);
        struct feed_row own = feed_row_find(cold->db, name);

        add_link(cold, &own, LINK_OWN);
    }
    if (self.id != 0) {
        windows_read(cold->db, self.id, add_window, cold);
        view->tombstones = tombstones_read(cold->db, self.id);
        read->bytes += view->tombstones != NULL ? counted_size(view->tombstones->data) : 0;
    }
    g_array_sort(cold->links, compare_links);
    view->inbox_depth = group->inbox;
    view->link_count = cold->links->len;
    view->links = counted_new(&read->bytes, view->link_count * sizeof *view->links);
    for (uint32_t i = 0; i < view->link_count; i++) {
        struct link *link = &view->links[i];

        *link = g_array_index(cold->links, struct loaded_link, i).link;
        if (i > 0 && strcmp(link->feed->name, link[-1].feed->name) == 0) {
            feed_free(&read->bytes, link->feed);
            link->feed = link[-1].feed;
        }
    }
}

/* Whether a read from `start` would extend the entries that are kept for memory. Such a read takes no
 * short cuts, since memory holds a feed's top whole, for every window on it. */
static bool extends_top(const struct cold_driver *cold, const struct feed *feed, struct key start)
{
    return cold->warming && feed->entries.count < cold->read->source_depth &&
           !key_less(start, feed->entries.floor);
}

static void keep_top(struct cold_driver *cold, struct feed *feed, const struct cursor *cursor)
{
    size_t *ledger = &cold->read->bytes;

    for (size_t i = 0; i < cursor->count; i++) {
        const struct entry_row *row = &cursor->rows[i];

        if (!key_less(feed->entries.floor, row->key))
            run_insert(ledger, &feed->entries, 0,
                       entry_new(ledger, feed, row->key, row->arrived, row->reaches));
    }
    feed->entries.floor = key_min(feed->entries.floor, cursor->next);
}

static void read_batch(struct cold_driver *cold, const struct lane *lane, struct cursor *cursor)
{
    const struct link *link = &cold->read->view->links[lane->index];
    bool keeping = extends_top(cold, link->feed, cursor->next);
    struct key start = keeping ? cursor->next : key_min(cursor->next, lane->head);
    /* Below its floor a window admits only backdated entries, which have an index of their own. */
    bool late_only = !keeping && key_less(start, link->window.floor);

    if (cursor->capacity < BATCH_MAX && cursor->capacity <= cold->merge->want) {
        cursor->capacity = cursor->capacity == 0 ? cold->first_batch : 2 * cursor->capacity;
        cursor->rows = arena_new(&cold->cursors, struct entry_row, cursor->capacity);
    }
    int64_t feed = g_array_index(cold->links, struct loaded_link, lane->index).feed_id;
    cursor->count = late_only ? entries_read_late(cold->db, feed, link->window.opened, start,
                                                  cursor->capacity, cursor->rows)
                              : entries_read(cold->db, feed, start, cursor->capacity, cursor->rows);
    cursor->at = 0;
    cursor->next =
        cursor->count == cursor->capacity ? key_below(cursor->rows[cursor->count - 1].key) : KEY_BOTTOM;
    cold->merge->entries_read += (int64_t)cursor->count;
    if (keeping)
        keep_top(cold, link->feed, cursor);
}

static struct cursor *open_cursor(struct cold_driver *cold, const struct lane *lane)
{
    const struct loaded_link *loaded = &g_array_index(cold->links, struct loaded_link, lane->index);
    const struct link *link = &cold->read->view->links[lane->index];
    struct cursor *cursor = arena_new(&cold->cursors, struct cursor, 1);

    cursor->next = cold->warming ? KEY_TOP : lane->head;
    cursor->lowest = link_lowest(link);
    if (link->see_last > 0)
        cursor->lowest =
            key_max(cursor->lowest, entries_nth_newest(cold->db, loaded->feed_id, link->see_last));
    return cursor;
}

static void advance(struct lane_driver *driver, struct lane *lane)
{
    struct cold_driver *cold = (struct cold_driver *)driver;
    const struct link *link = &cold->read->view->links[lane->index];

    if (lane->state == LANE_BOUND)
        lane->cursor = open_cursor(cold, lane);
    struct cursor *cursor = lane->cursor;
    while (cursor->at < cursor->count || key_less(KEY_BOTTOM, cursor->next)) {
        if (cursor->at == cursor->count) {
            read_batch(cold, lane, cursor);
            continue;
        }
        const struct entry_row *row = &cursor->rows[cursor->at++];
        if (key_less(row->key, cursor->lowest) || key_less(row->key, cold->merge->to))
            break;
        if (link_admits(link, row->key, row->arrived, row->reaches)) {
            lane->head = row->key;
            lane->state = LANE_ENTRY;
            return;
        }
    }
    lane->state = LANE_END;
}

static struct route current_route(struct lane_driver *driver, const struct lane *lane)
{
    const struct view *view = ((struct cold_driver *)driver)->read->view;
    const struct cursor *cursor = lane->cursor;

    return (struct route){ lane->head, cursor->rows[cursor->at - 1].arrived, view->links[lane->index].feed,
                           NULL };
}

static void run(struct cold_driver *cold, struct merge *merge, bool warming)
{
    const struct view *view = cold->read->view;
    g_autofree struct lane *lanes = g_new(struct lane, view->link_count);
    size_t count = 0;

    for (uint32_t i = 0; i < view->link_count; i++)
        merge_add_link(merge, lanes, &count, view, i);
    cold->merge = merge;
    cold->warming = warming;
    /* A lane's fair share of the page, and one more to see what follows. */
    cold->first_batch = MIN(merge->want / MAX(count, 1) + 2, BATCH_MAX);
    merge->burying = view;
    merge_run(merge, lanes, count, &cold->driver);
    arena_clear(&cold->cursors);
}

void cold_merge(struct cold_read *read, struct merge *merge, struct db *db)
{
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(struct loaded_link));
    struct cold_driver cold = {
        .driver = { advance, current_route }, .read = read, .db = db, .links = links
    };
    bool in_one = read->warm_depth > 0 && key_equal(merge->from, KEY_TOP) && key_equal(merge->to, KEY_BOTTOM);

    load_view(&cold);
    if (in_one) {
        merge->want = MAX(merge->want, read->warm_depth);
    } else if (read->warm_depth > 0) {
        struct merge top = { .from = KEY_TOP, .to = KEY_BOTTOM, .want = read->warm_depth };

        run(&cold, &top, true);
        merge->entries_read += top.entries_read;
        merge_clear(&top);
    }
    run(&cold, merge, in_one);
}
