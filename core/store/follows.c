#include "store/follows.h"

#include "store/entries.h"

void windows_read(struct db *db, int64_t source, void (*found)(void *context, const struct window_row *row),
                  void *context)
{
    scoped_query query = db_query(
        db,
        "SELECT " FEED_COLUMNS ", floor_time, floor_tag, opened, ?2, ?3, ?4, data"
        " FROM follows CROSS JOIN feeds ON feeds.id = target WHERE source = ?1 UNION ALL "
        "SELECT " FEED_COLUMNS ", floor_time, floor_tag, opened, closed, ceiling_time, ceiling_tag, data"
        " FROM closed_windows CROSS JOIN feeds ON feeds.id = target WHERE source = ?1",
        DB_INT(source), DB_INT(WINDOW_OPEN), DB_KEY(KEY_TOP));
    const int first = FEED_COLUMN_COUNT;

    while (query_next(&query)) {
        struct window_row row = {
            .target = feed_row_read(&query),
            .window = { query_key(&query, first), query_int(&query, first + 2),
                        query_int(&query, first + 3) },
            .ceiling = query_key(&query, first + 4),
            .data = query_slice(&query, first + 6),
        };

        found(context, &row);
    }
}

struct follow_op {
    struct op op;
    struct follow follow;
    enum follow_outcome outcome;
    bool keep_history;
};

static struct key floor_for(struct db *db, const struct feed_row *target, int64_t history)
{
    if (history == WHOLE_HISTORY || key_equal(target->newest, KEY_BOTTOM))
        return KEY_BOTTOM;
    return history == 0 ? key_above(target->newest) : entries_nth_newest(db, target->id, history);
}

static void count_follow(struct feed_row *source, struct feed_row *target, int difference)
{
    source->following += difference;
    target->followers += difference;
    source->counts_changed = target->counts_changed = source->sources_changed = true;
}

static void withdraw_request(struct txn *txn, const struct feed_row *source, const struct feed_row *target)
{
    db_run(txn->db, "DELETE FROM follow_requests WHERE source = ? AND target = ?", DB_INT(source->id),
           DB_INT(target->id));
}

static bool is_following(struct db *db, const struct feed_row *source, const struct feed_row *target)
{
    return source->following > 0 && db_integer(db, "SELECT 1 FROM follows WHERE source = ? AND target = ?",
                                               DB_INT(source->id), DB_INT(target->id));
}

static enum follow_outcome open_follow(struct txn *txn, const struct follow *follow)
{
    struct feed_row *source = txn_feed(txn, follow->source, true);
    struct feed_row *target = txn_feed(txn, follow->target, true);

    if (is_following(txn->db, source, target)) {
        if (follow->data.length > 0)
            source->sources_changed |=
                db_run(txn->db, "UPDATE follows SET data = ? WHERE source = ? AND target = ?",
                       DB_SLICE(follow->data), DB_INT(source->id), DB_INT(target->id)) > 0;
        return FOLLOW_EXISTED;
    }
    if (follow->cap != NO_CAP && source->following >= follow->cap)
        return FOLLOW_OVER_CAP;
    if (follow->pending) {
        bool again = db_integer(txn->db, "SELECT 1 FROM follow_requests WHERE source = ? AND target = ?",
                                DB_INT(source->id), DB_INT(target->id));

        db_run(txn->db,
               "INSERT INTO follow_requests VALUES (?, ?, ?, ?, ?, ?)"
               " ON CONFLICT DO UPDATE SET data = coalesce(excluded.data, data)",
               DB_INT(source->id), DB_INT(target->id), DB_INT(follow->time), DB_INT(follow->history),
               DB_INT(follow->cap), DB_SLICE(follow->data));
        return again ? FOLLOW_REQUESTED_AGAIN : FOLLOW_REQUESTED;
    }
    struct key floor = floor_for(txn->db, target, follow->history);
    db_run(txn->db, "INSERT INTO follows VALUES (?, ?, ?, ?, ?, ?, ?)", DB_INT(source->id),
           DB_INT(target->id), DB_INT(follow->time), DB_INT(txn->change->number), DB_KEY(floor),
           DB_SLICE(follow->data));
    withdraw_request(txn, source, target);
    count_follow(source, target, 1);
    return FOLLOW_MADE;
}

static bool apply_follow(struct txn *txn, struct op *op, struct error *err)
{
    struct follow_op *following = (struct follow_op *)op;
    const struct follow *follow = &following->follow;

    following->outcome = open_follow(txn, follow);
    if (following->outcome == FOLLOW_OVER_CAP && !follow->optional)
        return fail(err, ERROR_INPUT, "%s may follow at most %ld feeds", follow->source, follow->cap);
    return true;
}

/* Fills in the terms on which the follow was requested. */
static bool read_request(struct txn *txn, const struct feed_row *source, const struct feed_row *target,
                         struct follow *follow)
{
    scoped_query query =
        db_query(txn->db, "SELECT history, cap, data FROM follow_requests WHERE source = ? AND target = ?",
                 DB_INT(source->id), DB_INT(target->id));

    if (!query_next(&query))
        return false;
    follow->history = query_int(&query, 0);
    follow->cap = query_int(&query, 1);
    follow->data = arena_slice(&txn->change->arena, query_slice(&query, 2));
    return true;
}

static bool apply_approve(struct txn *txn, struct op *op, struct error *err)
{
    struct follow *follow = &((struct follow_op *)op)->follow;
    const struct feed_row *source = txn_feed(txn, follow->source, true);
    const struct feed_row *target = txn_feed(txn, follow->target, true);

    if (read_request(txn, source, target, follow))
        return apply_follow(txn, op, err);
    return is_following(txn->db, source, target) ||
           fail(err, ERROR_NOT_FOUND, "%s has not asked to follow %s", follow->source, follow->target);
}

/* If nothing has reached the target since the last window closed, and the open one goes no further back, it
 * adds only its data. So following and unfollowing over and over does not make reads dearer. */
static bool fold_into_last_window(struct txn *txn, const struct feed_row *source,
                                  const struct feed_row *target)
{
    return db_run(
               txn->db,
               "UPDATE closed_windows AS last SET data = follows.data FROM follows"
               " WHERE last.source = ?1 AND last.target = ?2 AND follows.source = ?1 AND follows.target = ?2"
               " AND last.opened = (SELECT max(opened) FROM closed_windows WHERE source = ?1 AND target = ?2)"
               " AND (ceiling_time, ceiling_tag) = (?3, ?4) AND closed > ?5"
               " AND (last.floor_time, last.floor_tag) <= (follows.floor_time, follows.floor_tag)",
               DB_INT(source->id), DB_INT(target->id), DB_KEY(target->newest), DB_INT(target->last_late)) > 0;
}

static void keep_window(struct txn *txn, const struct feed_row *source, const struct feed_row *target)
{
    if (fold_into_last_window(txn, source, target))
        return;
    db_run(txn->db,
           "INSERT INTO closed_windows SELECT source, target, opened, floor_time, floor_tag, ?, ?, ?, data"
           " FROM follows WHERE source = ? AND target = ?",
           DB_INT(txn->change->number), DB_KEY(target->newest), DB_INT(source->id), DB_INT(target->id));
}

static void end_follow(struct txn *txn, struct feed_row *source, struct feed_row *target, bool keep_history)
{
    if (keep_history)
        keep_window(txn, source, target);
    else
        source->sources_changed |=
            db_run(txn->db, "DELETE FROM closed_windows WHERE source = ? AND target = ?", DB_INT(source->id),
                   DB_INT(target->id)) > 0;
    if (db_run(txn->db, "DELETE FROM follows WHERE source = ? AND target = ?", DB_INT(source->id),
               DB_INT(target->id)) > 0)
        count_follow(source, target, -1);
    withdraw_request(txn, source, target);
}

static bool apply_unfollow(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct follow_op *unfollowing = (struct follow_op *)op;
    struct feed_row *source = txn_feed(txn, unfollowing->follow.source, false);
    struct feed_row *target = txn_feed(txn, unfollowing->follow.target, false);

    if (source != NULL && target != NULL)
        end_follow(txn, source, target, unfollowing->keep_history);
    return true;
}

#define PAIRS_WITH_FEED(table)                                                                           \
    "SELECT source, target FROM " table " WHERE source = ?1 UNION ALL SELECT source, target FROM " table \
    " WHERE target = ?1"

static bool find_pair(struct txn *txn, int64_t feed, struct feed_row **source, struct feed_row **target)
{
    scoped_query query =
        db_query(txn->db,
                 "SELECT (SELECT name FROM feeds WHERE id = source), (SELECT name FROM feeds WHERE id = "
                 "target) FROM (" PAIRS_WITH_FEED("follows") " UNION ALL " PAIRS_WITH_FEED(
                     "closed_windows") " UNION ALL " PAIRS_WITH_FEED("follow_requests") " LIMIT 1)",
                 DB_INT(feed));

    if (!query_next(&query))
        return false;
    *source = txn_feed(txn, query_text(&query, 0), true);
    *target = txn_feed(txn, query_text(&query, 1), true);
    return true;
}

int64_t follows_erase(struct txn *txn, const struct feed_row *feed, int64_t limit)
{
    struct feed_row *source = NULL;
    struct feed_row *target = NULL;
    int64_t count = 0;

    for (; count < limit && find_pair(txn, feed->id, &source, &target); count++)
        end_follow(txn, source, target, false);
    return count;
}

static struct follow_op *add_op(struct change *change,
                                bool (*apply)(struct txn *, struct op *, struct error *),
                                const struct follow *follow)
{
    struct follow_op *op = change_add_op(change, sizeof *op, apply);

    op->follow = *follow;
    op->follow.source = arena_text(&change->arena, follow->source);
    op->follow.target = arena_text(&change->arena, follow->target);
    op->follow.data = arena_slice(&change->arena, follow->data);
    return op;
}

const enum follow_outcome *change_follow(struct change *change, const struct follow *follow)
{
    struct follow_op *op = add_op(change, apply_follow, follow);

    op->op.never_refuses = follow->optional || follow->cap == NO_CAP;
    return &op->outcome;
}

void change_approve(struct change *change, const char *source, const char *target)
{
    add_op(change, apply_approve,
           &(struct follow){ .source = source, .target = target, .time = change->time });
}

void change_unfollow(struct change *change, const char *source, const char *target, bool keep_history)
{
    add_op(change, apply_unfollow, &(struct follow){ .source = source, .target = target })->keep_history =
        keep_history;
}
