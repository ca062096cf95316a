#include "feed/view.h"

#include <stdlib.h>

struct feed *feed_new(size_t *ledger, const struct feed_row *row)
{
    size_t name_size = strlen(row->name) + 1;
    struct feed *feed = counted_new(ledger, sizeof *feed + name_size);

    feed->newest = feed->entries.floor = row->newest;
    feed->last_late = row->last_late;
    feed->followers = row->followers;
    feed->following = row->following;
    feed->hash = hash_text(row->name);
    memcpy(feed->name, row->name, name_size);
    return feed;
}

void feed_free(size_t *ledger, struct feed *feed)
{
    run_clear(ledger, &feed->entries);
    counted_free(ledger, feed->listeners);
    counted_free(ledger, feed);
}

struct entry *feed_hear(size_t *ledger, struct feed *feed, const struct change_event *event, uint32_t depth)
{
    struct run *run = &feed->entries;

    if (event->kind == EVENT_FEED) {
        feed->followers = event->feed.followers;
        feed->following = event->feed.following;
        return NULL;
    }
    uint32_t rank = run_rank(run, event->key);
    if (rank > 0 && key_equal(run->items[rank - 1]->key, event->key)) {
        run->items[--rank]->state = ENTRY_REMOVED;
        run_remove(ledger, run, rank);
    }
    if (!event->entry.present)
        return NULL;
    feed->newest = key_max(feed->newest, event->key);
    if (event->entry.late)
        feed->last_late = event->entry.arrived;

    struct entry *entry = entry_new(ledger, feed, event->key, event->entry.arrived, event->entry.reaches);
    entry->references = 1;
    if (key_less(run->floor, entry->key)) {
        run_insert(ledger, run, rank, entry);
        run_trim(ledger, run, depth, true);
    } else {
        /* An inbox that reaches lower still gets it, and so learns where it stops being complete. */
        entry->state = ENTRY_FORGOTTEN;
    }
    return entry;
}

void feed_deepen(size_t *ledger, struct feed *feed, struct feed *deeper)
{
    struct run *run = &feed->entries;

    if (!key_less(deeper->entries.floor, run->floor))
        return;
    uint32_t moved = run_rank(&deeper->entries, run->floor);
    run->floor = deeper->entries.floor;
    if (moved == 0)
        return;
    run_reserve(ledger, run, run->count + moved);
    memmove(&run->items[moved], run->items, run->count * sizeof(struct entry *));
    run->count += moved;
    for (uint32_t i = 0; i < moved; i++) {
        run->items[i] = deeper->entries.items[i];
        run->items[i]->feed = feed;
        run->items[i]->references++;
    }
}

void view_free(size_t *ledger, struct view *view)
{
    for (uint32_t i = 0; i < view->link_count; i++)
        counted_free(ledger, view->links[i].extra);
    if (view->tombstones != NULL) {
        *ledger -= counted_size(view->tombstones->data);
        g_array_unref(view->tombstones);
    }
    run_clear(ledger, &view->inbox);
    counted_free(ledger, view->pulled);
    counted_free(ledger, view->links);
    counted_free(ledger, view);
}

struct link *view_find_link(const struct view *view, uint64_t hash, const char *name)
{
    uint32_t low = 0;
    uint32_t high = view->link_count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (hash < view->links[middle].feed->hash)
            high = middle;
        else
            low = middle + 1;
    }
    for (; low > 0 && view->links[low - 1].feed->hash == hash; low--)
        if (strcmp(view->links[low - 1].feed->name, name) == 0)
            return &view->links[low - 1];
    return NULL;
}

bool view_buries(const struct view *view, struct key key)
{
    return view->tombstones != NULL &&
           bsearch(&key, view->tombstones->data, view->tombstones->len, sizeof key, key_compare) != NULL;
}
