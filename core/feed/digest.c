#include "feed/digest.h"

#include "store/entries.h"

/* The smallest table of holders, and a holder's share of a larger one. */
#define BYTES_PER_MOVE (sizeof(struct move) + 16 * sizeof(struct table_slot))
#define BYTES_PER_SLOT (2 * sizeof(struct table_slot))
#define BYTES_PER_DIGEST 256

static struct holder *holder_new(const char *feed, struct standing state)
{
    size_t size = strlen(feed) + 1;
    struct holder *holder = g_malloc(sizeof *holder + size);

    *holder = (struct holder){ .before = state, .after = state, .hash = hash_text(feed) };
    memcpy(holder->feed, feed, size);
    return holder;
}

static bool is_feed(const void *holder, const void *feed)
{
    return strcmp(((const struct holder *)holder)->feed, feed) == 0;
}

/* Takes `offered`, and returns the move's holder of that name. What was known first stands. */
static struct holder *keep_holder(struct move *move, struct holder *offered)
{
    struct holder *known = table_find(&move->holders, offered->hash, is_feed, offered->feed);

    if (known != NULL) {
        g_free(offered);
        return known;
    }
    table_add(&move->holders, offered->hash, offered);
    move->digest->bytes += counted_size(offered) + BYTES_PER_SLOT;
    return offered;
}

static void free_move(void *item)
{
    struct move *move = item;

    for_each_holder(holder, move)
        g_free(holder);
    table_clear(&move->holders);
    g_clear_pointer(&move->stored, g_ptr_array_unref);
    activity_unref(move->erased);
    g_free(move);
}

static bool has_key(const void *move, const void *key)
{
    return key_equal(((const struct move *)move)->key, *(const struct key *)key);
}

static struct move *move_of(struct digest *digest, struct key key, struct table *latest)
{
    struct move *earlier = table_find(latest, key_hash(key), has_key, &key);

    if (earlier != NULL && earlier->digest == digest)
        return earlier;
    struct move *move = g_memdup2(&(struct move){ .key = key, .digest = digest }, sizeof *move);
    if (earlier != NULL) {
        earlier->later = move;
        table_remove(latest, key_hash(key), earlier);
    }
    table_add(latest, key_hash(key), move);
    g_ptr_array_add(digest->moves, move);
    digest->bytes += BYTES_PER_MOVE;
    return move;
}

static int see_last_of(const struct config *config, const char *feed)
{
    const struct group *group = config_group(config, feed);

    return group != NULL ? group->followers_see_last : 0;
}

static void touch(struct move *move, const struct change_event *event, const struct config *config)
{
    bool burial = event->kind == EVENT_BURIAL;
    struct holder *holder =
        keep_holder(move, holder_new(event->name, burial ? (struct standing){ 0 } : event->entry.was));

    holder->touched = true;
    holder->buried |= burial;
    if (!burial)
        holder->after = (struct standing){ event->entry.present, event->entry.reaches, event->entry.arrived };
    move->complete &= see_last_of(config, event->name) == 0;
}

static void keep_erased(struct move *move, const struct record *record)
{
    activity_unref(move->erased);
    move->erased = activity_new(record);
    move->digest->bytes += counted_size(move->erased);
}

struct digest *digest_new(const struct change *change, const struct config *config, struct table *latest)
{
    struct digest *digest = g_new(struct digest, 1);

    *digest = (struct digest){ .number = change->number,
                               .time = change->time,
                               .moves = g_ptr_array_new_with_free_func(free_move),
                               .marked = g_ptr_array_new_with_free_func(g_free),
                               .bytes = BYTES_PER_DIGEST,
                               .references = 1,
                               .complete = true };
    for (const struct change_event *event = change->events; event != NULL; event = event->next) {
        if (event->kind == EVENT_ENTRY || event->kind == EVENT_BURIAL)
            touch(move_of(digest, event->key, latest), event, config);
        /* A new activity has no entries but those that follow in this change. */
        else if (event->kind == EVENT_ACTIVITY && event->created != NULL)
            move_of(digest, event->key, latest)->complete = true;
        else if (event->kind == EVENT_ACTIVITY && event->erased != NULL)
            keep_erased(move_of(digest, event->key, latest), event->erased);
        else if (event->kind == EVENT_OBJECT && event->object == OBJECT_MARKS)
            g_ptr_array_add(digest->marked, g_strdup(event->name));
    }
    for (guint i = 0; i < digest->moves->len; i++)
        digest->complete &= ((struct move *)digest->moves->pdata[i])->complete;
    return digest;
}

void digest_retire(struct digest *digest, struct table *latest)
{
    for (guint i = 0; i < digest->moves->len; i++) {
        struct move *move = digest->moves->pdata[i];

        if (g_steal_pointer(&move->later) == NULL)
            table_remove(latest, key_hash(move->key), move);
    }
}

struct digest *digest_ref(struct digest *digest)
{
    digest->references++;
    return digest;
}

void digest_unref(struct digest *digest)
{
    if (--digest->references > 0)
        return;
    g_ptr_array_unref(digest->moves);
    g_ptr_array_unref(digest->marked);
    g_free(digest);
}

static void add_stored(void *stored, const char *feed, struct standing state)
{
    g_ptr_array_add(stored, holder_new(feed, state));
}

static void check_age(struct holder *holder, struct key key, const struct config *config, struct db *db)
{
    int see_last = see_last_of(config, holder->feed);

    holder->too_old =
        see_last > 0 && key_less(key, entries_nth_newest(db, feed_row_find(db, holder->feed).id, see_last));
}

void digest_read(struct digest *digest, const struct config *config, struct db *db)
{
    for (guint i = 0; i < digest->moves->len; i++) {
        struct move *move = digest->moves->pdata[i];

        if (move->complete)
            continue;
        g_clear_pointer(&move->stored, g_ptr_array_unref);
        move->stored = g_ptr_array_new_with_free_func(g_free);
        entries_of_activity_read(db, move->key, add_stored, move->stored);
        for (guint j = 0; j < move->stored->len; j++)
            check_age(move->stored->pdata[j], move->key, config, db);
        for_each_holder(holder, move)
            check_age(holder, move->key, config, db);
    }
}

static void complete_move(struct move *move)
{
    g_autoptr(GPtrArray) stored = g_steal_pointer(&move->stored);

    /* An entry was then as the first later change to touch it found it, or else as it is now. */
    for (const struct move *later = move->later; later != NULL; later = later->later)
        for_each_holder(holder, later)
            if (holder->touched)
                keep_holder(move, holder_new(holder->feed, holder->before));
    for (guint i = 0; i < stored->len; i++)
        keep_holder(move, g_steal_pointer(&stored->pdata[i]));
    move->complete = true;
}

void digest_complete(struct digest *digest)
{
    for (guint i = 0; i < digest->moves->len; i++)
        if (!((struct move *)digest->moves->pdata[i])->complete)
            complete_move(digest->moves->pdata[i]);
    digest->complete = true;
}
