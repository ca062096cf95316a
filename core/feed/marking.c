#include "feed/marking.h"

#include <stdlib.h>

/* Marks that a feed may hold for each entry of its window, before those of vanished groups go. */
#define MARKS_PER_ENTRY 2

static void load_marks(struct db *db, struct object **objects, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        GArray *marks = objects[i]->value = marks_read(db, objects[i]->name);

        objects[i]->size = marks != NULL ? counted_size(marks->data) + sizeof *marks : 0;
    }
}

struct object *marks_get(struct engine *engine, const char *feed)
{
    static const struct object_type type = { OBJECT_MARKS, load_marks, (GDestroyNotify)g_array_unref };

    return object_get(engine, &type, feed);
}

static int compare_to_mark(const void *group, const void *mark)
{
    int64_t wanted = *(const int64_t *)group;
    int64_t found = ((const struct mark *)mark)->group;

    return (wanted > found) - (wanted < found);
}

bool marks_reach(const GArray *all, int64_t group, enum mark_kind kind, int64_t arrived)
{
    if (all == NULL)
        return false;
    const struct mark *mark = &g_array_index(all, struct mark, 0);
    if (mark->group == EVERY_GROUP && mark->through[kind] >= arrived)
        return true;
    mark = bsearch(&group, all->data, all->len, sizeof *mark, compare_to_mark);
    return mark != NULL && mark->through[kind] >= arrived;
}

bool marks_cover(const struct object *marks, const struct cluster *cluster, enum mark_kind kind)
{
    return marks_reach(marks->value, cluster->id.tag, kind, cluster->arrived);
}

static void list_raised(const struct object *marks, const struct tally *tally,
                        const bool everything[MARK_KINDS], GArray *raised)
{
    struct mark every = { .group = EVERY_GROUP };

    for (size_t i = 0; i < tally->cluster_count; i++) {
        const struct cluster *cluster = &tally->clusters[i];
        struct mark own = { .group = cluster->id.tag };

        for (int kind = 0; kind < MARK_KINDS; kind++)
            if (cluster->to_mark[kind] && !marks_cover(marks, cluster, kind))
                (everything[kind] ? &every : &own)->through[kind] = tally->began_at;
        if (own.through[MARK_SEEN] + own.through[MARK_READ] > 0)
            g_array_append_val(raised, own);
    }
    if (every.through[MARK_SEEN] + every.through[MARK_READ] > 0)
        g_array_append_val(raised, every);
}

/* They are not dropped at once, since a group comes back when a mute is lifted or newer entries go. */
static void list_dropped(const GArray *all, const struct tally *tally, GArray *dropped)
{
    if (all == NULL || all->len <= MARKS_PER_ENTRY * (guint)tally->scan->group->window)
        return;
    for (guint i = 0; i < all->len; i++) {
        const struct mark *mark = &g_array_index(all, struct mark, i);

        if (mark->group != EVERY_GROUP && tally_find(tally, mark->group) == NULL)
            g_array_append_vals(dropped, mark, 1);
    }
}

struct change *marks_plan(const struct object *marks, const struct tally *tally,
                          const bool everything[MARK_KINDS])
{
    g_autoptr(GArray) raised = g_array_new(FALSE, FALSE, sizeof(struct mark));
    g_autoptr(GArray) dropped = g_array_new(FALSE, FALSE, sizeof(struct mark));

    list_raised(marks, tally, everything, raised);
    if (raised->len == 0)
        return NULL;
    list_dropped(marks->value, tally, dropped);

    struct change *change = engine_change(tally->scan->engine);
    change_mark(change, &(struct marking){ tally->scan->feed, (struct mark *)raised->data, raised->len,
                                           (struct mark *)dropped->data, dropped->len });
    return change;
}
