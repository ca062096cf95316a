#include "feed/taps.h"

#include "base/name.h"
#include "store/entries.h"

#include <stdlib.h>

static bool is_named(const void *tap, const void *name)
{
    return strcmp(((const struct tap *)tap)->name, name) == 0;
}

static struct tap *add_tap(struct taps *taps, const char *name, enum link_kind kind, struct slice data)
{
    size_t name_size = strlen(name) + 1;
    struct tap *tap = g_malloc(sizeof *tap + name_size + data.length);

    *tap = (struct tap){ .next = taps->first, .hash = hash_text(name), .kind = kind };
    memcpy(tap->name, name, name_size);
    if (data.length > 0)
        tap->data = (struct slice){ memcpy(tap->name + name_size, data.bytes, data.length), data.length };
    taps->first = tap;

    struct tap *twin = table_find(&taps->by_name, tap->hash, is_named, name);
    if (twin == NULL) {
        table_add(&taps->by_name, tap->hash, tap);
    } else {
        tap->other_window = twin->other_window;
        twin->other_window = tap;
    }
    return tap;
}

static void add_window(void *taps, const struct window_row *row)
{
    add_tap(taps, row->target.name, LINK_FOLLOW, row->data)->window = row->window;
}

void taps_read(struct taps *taps, const char *feed, const struct config *config, struct db *db)
{
    const struct group *group = config_group(config, feed);
    int64_t id = feed_row_find(db, feed).id;

    add_tap(taps, feed, LINK_SELF, (struct slice){ 0 });
    if (group != NULL && group->own != NULL && strcmp(group->own, group->name) != 0) {
        g_autofree char *own = g_strconcat(group->own, ":", feed_name_id(feed), NULL);

        add_tap(taps, own, LINK_OWN, (struct slice){ 0 });
    }
    if (id != 0) {
        windows_read(db, id, add_window, taps);
        taps->tombstones = tombstones_read(db, id);
    }
}

void taps_clear(struct taps *taps)
{
    for (struct tap *tap = taps->first, *next = NULL; tap != NULL; tap = next) {
        next = tap->next;
        g_free(tap);
    }
    table_clear(&taps->by_name);
    g_clear_pointer(&taps->tombstones, g_array_unref);
    taps->first = NULL;
}

static bool admits(const struct tap *tap, const struct move *move, const struct holder *holder,
                   struct standing entry)
{
    if (tap->kind != LINK_FOLLOW)
        return entry.present;
    /* Taps may be newer than the move. */
    return entry.reaches && !holder->too_old && tap->window.opened <= move->digest->number &&
           window_admits(&tap->window, move->key, entry.arrived);
}

static bool has_tombstone(const struct taps *taps, struct key key)
{
    return taps->tombstones != NULL &&
           bsearch(&key, taps->tombstones->data, taps->tombstones->len, sizeof key, key_compare) != NULL;
}

/* As on a page, a source's `data` is that of its latest window. */
static struct way way_through(const struct tap *tap, const struct move *move, const struct holder *holder)
{
    struct way way = { .source = tap->kind != LINK_SELF ? holder->feed : NULL,
                       .quiet = !holder->after.reaches };

    for (int64_t latest = -1; tap != NULL; tap = tap->other_window) {
        way.before |= admits(tap, move, holder, holder->before);
        way.after |= admits(tap, move, holder, holder->after);
        if (tap->window.opened > latest) {
            latest = tap->window.opened;
            way.data = tap->data;
        }
    }
    return way;
}

bool taps_trace(const struct taps *taps, const struct move *move, GArray *ways)
{
    bool buried_now = false;
    bool changed = false;

    g_array_set_size(ways, 0);
    for_each_holder(holder, move) {
        const struct tap *tap = table_find(&taps->by_name, holder->hash, is_named, holder->feed);

        if (tap == NULL)
            continue;
        struct way way = way_through(tap, move, holder);
        buried_now |= holder->buried && tap->kind == LINK_SELF;
        g_array_append_val(ways, way);
    }
    bool buried = buried_now || has_tombstone(taps, move->key);
    for (guint i = 0; i < ways->len; i++) {
        struct way *way = &g_array_index(ways, struct way, i);

        if (buried && way->source != NULL) {
            way->before &= buried_now;
            way->after = false;
        }
        changed |= way->before != way->after;
    }
    return changed;
}
