#include "feed/tally.h"

#include "base/json.h"

#include <stdlib.h>

void tally_begin(struct tally *tally, const struct scan *scan)
{
    /* Left unwritten until they are used, so a short feed does not pay for a wide window. */
    *tally = (struct tally){ .scan = scan,
                             .began_at = store_facts(scan->engine->store)->last_change,
                             .clusters = g_new(struct cluster, scan->limit),
                             .members = g_new(struct member, scan->limit),
                             .key = g_string_new(NULL) };
}

struct cluster *tally_find(const struct tally *tally, int64_t tag)
{
    return table_find(&tally->by_tag, tag, NULL, NULL);
}

static struct cluster *cluster_of_key(struct tally *tally)
{
    struct key id = group_id(tally->scan->engine, tally->key);
    struct cluster *cluster = tally_find(tally, id.tag);

    if (cluster == NULL) {
        cluster = &tally->clusters[tally->cluster_count++];
        *cluster =
            (struct cluster){ .id = id, .key = arena_bytes(&tally->texts, tally->key->str, tally->key->len) };
        table_add(&tally->by_tag, id.tag, cluster);
    }
    return cluster;
}

bool tally_add(struct tally *tally, const struct item *item, bool listed)
{
    const struct scan *scan = tally->scan;

    if (!group_key_in_run(scan->engine, scan->group, &item->activity->record, scan->feed, &tally->memo,
                          tally->key, scan->err))
        return false;
    struct cluster *cluster = cluster_of_key(tally);
    if (!listed)
        return true;

    struct member *member = &tally->members[tally->member_count++];
    *member = (struct member){ activity_ref(item->activity), arena_text(&tally->texts, item->origin),
                               item->arrived, cluster, NULL };
    *(cluster->last != NULL ? &cluster->last->next : &cluster->first) = member;
    cluster->last = member;
    cluster->size++;
    cluster->arrived = MAX(cluster->arrived, item->arrived);
    return true;
}

static int compare_slices(const void *a, const void *b)
{
    const struct slice *x = a;
    const struct slice *y = b;

    return x->length != y->length ? (int)x->length - (int)y->length : memcmp(x->bytes, y->bytes, x->length);
}

int64_t cluster_count_actors(const struct cluster *cluster)
{
    g_autofree struct slice *actors = g_new(struct slice, cluster->size);
    size_t count = 0;
    int64_t distinct = 0;

    for (const struct member *member = cluster->first; member != NULL; member = member->next)
        actors[count++] = json_find_member(member->activity->record.body, slice_of("actor"));
    qsort(actors, count, sizeof *actors, compare_slices);
    for (size_t i = 0; i < count; i++)
        distinct += i == 0 || compare_slices(&actors[i - 1], &actors[i]) != 0;
    return distinct;
}

void tally_clear(struct tally *tally)
{
    for (size_t i = 0; i < tally->member_count; i++)
        activity_unref(tally->members[i].activity);
    g_free(tally->members);
    g_free(tally->clusters);
    table_clear(&tally->by_tag);
    arena_clear(&tally->texts);
    if (tally->key != NULL)
        g_string_free(tally->key, TRUE);
}
