#include "store/erasure.h"

#include "base/json.h"
#include "store/activities.h"
#include "store/documents.h"
#include "store/follows.h"
#include "store/marks.h"
#include "store/notifications.h"
#include "store/reactions.h"
#include "store/relations.h"

/* Activities, reactions or follows in one slice. */
#define SLICE 500

/* Activities are indexed by author within each block of 4096 changes. A plain index by author would make each
 * post dirty one more random page; this one costs a search one seek for each block. */
#define BLOCK_OF(version) "(" version " >> 12)"
#define BLOCKS_PER_SLICE 4096
#define BY_AUTHOR_IN_BLOCKS                                                                               \
    "WITH RECURSIVE blocks(block) AS (SELECT ?2 UNION ALL SELECT block + 1 FROM blocks WHERE block < ?3)" \
    " SELECT time, tag, block FROM blocks CROSS JOIN activities INDEXED BY activities_by_author"          \
    " ON " BLOCK_OF("version") " = block AND author = ?1"

const char *const erasure_tables[] = {
    "CREATE INDEX activities_by_author ON activities (" BLOCK_OF("version") ", author)",

    /* A user, with `feeds` as a JSON array and the `block` that the search has reached; or an activity's key;
       or a reaction's `created_at`, since its id may be used again. */
    "CREATE TABLE erasures (id INTEGER PRIMARY KEY, user TEXT, feeds TEXT, block INTEGER,"
    "  time INTEGER, tag INTEGER, reaction INTEGER)",
    NULL,
};

static int64_t last_block(struct db *db)
{
    return db_integer(db,
                      "SELECT max(" BLOCK_OF("version") ") FROM activities INDEXED BY activities_by_author");
}

void activities_by_author(struct db *db, const char *author, void (*found)(void *context, struct key key),
                          void *context)
{
    int64_t last = last_block(db);
    scoped_query query = db_query(db, BY_AUTHOR_IN_BLOCKS, DB_TEXT(author), DB_INT(0), DB_INT(last));

    while (query_next(&query))
        found(context, query_key(&query, 0));
}

bool erasures_pending(struct db *db)
{
    return db_integer(db, "SELECT 1 FROM erasures");
}

/* The functions below take what is `left` of the slice, and lower it. If any is left, they have finished. */

static void erase_activity(struct txn *txn, struct key key, int64_t *left)
{
    reactions_erase_of_activity(txn, key, left);
    activity_erase(txn, key);
    notifications_forget(txn, key);
    if (*left <= 0)
        db_run(txn->db, "INSERT INTO erasures (time, tag) VALUES (?, ?)", DB_KEY(key));
    --*left;
}

static bool find_authored(struct db *db, const char *user, int64_t *block, int64_t last, struct key *key)
{
    scoped_query query = db_query(db, BY_AUTHOR_IN_BLOCKS, DB_TEXT(user), DB_INT(*block), DB_INT(last));

    if (!query_next(&query))
        return false;
    *key = query_key(&query, 0);
    *block = query_int(&query, 2);
    return true;
}

/* Stays on the last block, where the user's next post would go. */
static void erase_authored(struct txn *txn, const char *user, int64_t *block, int64_t *left)
{
    int64_t last = last_block(txn->db);
    int64_t stop = MIN(last, *block + BLOCKS_PER_SLICE);
    struct key key;

    while (*left > 0 && find_authored(txn->db, user, block, stop, &key))
        erase_activity(txn, key, left);
    if (*left > 0)
        *block = stop;
    if (stop < last)
        *left = 0;
}

/* What others put only in this feed goes with it. */
static void erase_feed(struct txn *txn, const char *name, int64_t *left)
{
    struct feed_row *feed = txn_feed(txn, name, false);
    struct entry_row entry;

    marks_erase(txn, name);
    broadcasts_erase(txn, name);
    if (feed == NULL)
        return;
    *left -= follows_erase(txn, feed, *left);
    for (; *left > 0 && entries_read(txn->db, feed->id, KEY_TOP, 1, &entry) > 0; --*left)
        if (!routes_remove(txn, entry.key, name, NULL))
            erase_activity(txn, entry.key, left);
    if (*left > 0)
        feed_delete(txn, feed);
}

static void erase_user(struct txn *txn, const char *user, struct slice feeds_text, int64_t *block,
                       int64_t *left)
{
    json_auto_t *feeds = json_read_own(feeds_text);

    *left -= documents_erase_made_by(txn, user, *left);
    reactions_erase_by_user(txn, user, left);
    if (*left > 0)
        erase_authored(txn, user, block, left);
    for (size_t i = 0; *left > 0 && i < json_array_size(feeds); i++)
        erase_feed(txn, json_string_value(json_array_get(feeds, i)), left);
    if (*left > 0)
        *left -= relations_erase(txn, user, *left);
    if (*left > 0)
        *left -= notifications_erase_user(txn, user, *left);
}

struct erasure {
    int64_t id;
    const char *user;
    struct slice feeds;
    int64_t block;
    struct key activity;
    int64_t reaction;
};

static bool read_oldest(struct txn *txn, struct erasure *erasure)
{
    struct arena *arena = &txn->change->arena;
    scoped_query query = db_query(txn->db, "SELECT * FROM erasures ORDER BY id");

    if (!query_next(&query))
        return false;
    *erasure = (struct erasure){ query_int(&query, 0),
                                 arena_text(arena, query_text(&query, 1)),
                                 arena_slice(arena, query_slice(&query, 2)),
                                 query_int(&query, 3),
                                 query_key(&query, 4),
                                 query_int(&query, 6) };
    return true;
}

struct slice_op {
    struct op op;
    bool finished;
};

static bool apply_slice(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    int64_t left = SLICE;

    for (struct erasure erasure; left > 0 && read_oldest(txn, &erasure); left--) {
        if (erasure.user != NULL)
            erase_user(txn, erasure.user, erasure.feeds, &erasure.block, &left);
        else if (erasure.reaction != 0)
            reactions_erase_created_at(txn, erasure.reaction, &left);
        else
            reactions_erase_of_activity(txn, erasure.activity, &left);
        if (left > 0)
            db_run(txn->db, "DELETE FROM erasures WHERE id = ?", DB_INT(erasure.id));
        else
            db_run(txn->db, "UPDATE erasures SET block = ? WHERE id = ?", DB_INT(erasure.block),
                   DB_INT(erasure.id));
    }
    /* Until they are withdrawn, entries in bells may quote what was erased. */
    ((struct slice_op *)op)->finished = !erasures_pending(txn->db) && !withdrawals_continue(txn);
    return true;
}

const bool *change_continue_erasures(struct change *change)
{
    return &((struct slice_op *)change_add_op(change, sizeof(struct slice_op), apply_slice))->finished;
}

struct start_op {
    struct op op;
    struct key activity;
    const char *user;
    const char *feeds;
};

static bool apply_erase_activity(struct txn *txn, struct op *op, struct error *err)
{
    const struct start_op *start = (struct start_op *)op;
    int64_t none = 0;

    /* Reactions need no activity, so without this check anybody could erase those of an unknown id. */
    if (start->user != NULL &&
        !db_integer(txn->db, "SELECT author = ? FROM activities WHERE time = ? AND tag = ?",
                    DB_TEXT(start->user), DB_KEY(start->activity)))
        return fail(err, ERROR_NOT_ALLOWED, "a user token deletes only its own author's activities");
    erase_activity(txn, start->activity, &none);
    return true;
}

void change_erase_activity(struct change *change, struct key key, const char *owner)
{
    struct start_op *start = change_add_op(change, sizeof *start, apply_erase_activity);

    start->activity = key;
    start->user = arena_text(&change->arena, owner);
}

static bool apply_erase_user(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct start_op *start = (struct start_op *)op;

    db_run(txn->db, "INSERT INTO erasures (user, feeds, block) VALUES (?, ?, 0)", DB_TEXT(start->user),
           DB_TEXT(start->feeds));
    return true;
}

void change_erase_user(struct change *change, const char *user, struct names feeds)
{
    struct start_op *start = change_add_op(change, sizeof *start, apply_erase_user);
    g_autoptr(GString) text = g_string_new(NULL);

    json_write_texts(text, feeds.items, feeds.count);
    start->user = arena_text(&change->arena, user);
    start->feeds = arena_text(&change->arena, text->str);
}

struct delete_op {
    struct op op;
    const char *id;
    const char *owner;
    bool soft;
    bool is_of_batch;
    bool listed;
};

static bool apply_delete_reaction(struct txn *txn, struct op *base, struct error *err)
{
    struct delete_op *op = (struct delete_op *)base;
    const struct reaction *reaction = reaction_find(txn->db, op->id, &txn->change->arena);
    int64_t left = op->is_of_batch ? 0 : SLICE;

    if (reaction != NULL && op->owner != NULL && strcmp(op->owner, reaction->user) != 0)
        return fail(err, ERROR_NOT_ALLOWED, "user %s may not delete another user's reaction", op->owner);
    if (reaction == NULL || (op->soft && reaction->deleted_at != 0))
        return op->is_of_batch || reaction_fail_missing(err, op->id);
    if (!op->soft && reaction_erase(txn, reaction, &left))
        return true;
    reaction_soft_delete(txn, reaction);
    op->listed = !op->soft;
    if (op->listed)
        db_run(txn->db, "INSERT INTO erasures (reaction) VALUES (?)", DB_INT(reaction->created_at));
    return true;
}

static struct delete_op *add_delete_op(struct change *change, const char *id, bool soft)
{
    struct delete_op *op = change_add_op(change, sizeof *op, apply_delete_reaction);

    op->id = arena_text(&change->arena, id);
    op->soft = soft;
    return op;
}

const bool *change_delete_reaction(struct change *change, const char *id, bool soft, const char *owner)
{
    struct delete_op *op = add_delete_op(change, id, soft);

    op->owner = arena_text(&change->arena, owner);
    return &op->listed;
}

void change_erase_reaction(struct change *change, const char *id, bool soft)
{
    add_delete_op(change, id, soft)->is_of_batch = true;
}
