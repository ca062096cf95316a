#include "store/marks.h"

/* A group is named by its tag, a keyed hash, so that no text of an activity outlives it here. */
const char *const mark_tables[] = {
    "CREATE TABLE marks (feed TEXT, tag INTEGER, seen INTEGER NOT NULL, read INTEGER NOT NULL,"
    "  PRIMARY KEY (feed, tag)) WITHOUT ROWID",
    NULL,
};

struct mark_op {
    struct op op;
    struct marking marking;
};

static bool apply_marking(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct marking *marking = &((struct mark_op *)op)->marking;
    struct db_value feed = DB_TEXT(marking->feed);

    for (const struct mark *mark = marking->dropped; mark < marking->dropped + marking->dropped_count; mark++)
        db_run(txn->db, "DELETE FROM marks WHERE feed = ? AND tag = ? AND seen = ? AND read = ?", feed,
               DB_INT(mark->group), DB_INT(mark->through[MARK_SEEN]), DB_INT(mark->through[MARK_READ]));
    for (const struct mark *mark = marking->raised; mark < marking->raised + marking->raised_count; mark++)
        db_run(txn->db,
               "INSERT INTO marks VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE"
               " SET seen = max(seen, excluded.seen), read = max(read, excluded.read)",
               feed, DB_INT(mark->group), DB_INT(mark->through[MARK_SEEN]), DB_INT(mark->through[MARK_READ]));
    db_run(txn->db,
           "DELETE FROM marks WHERE feed = ?1 AND tag > ?2"
           " AND seen <= (SELECT seen FROM marks WHERE feed = ?1 AND tag = ?2)"
           " AND read <= (SELECT read FROM marks WHERE feed = ?1 AND tag = ?2)",
           feed, DB_INT(EVERY_GROUP));
    change_touch_object(txn->change, OBJECT_MARKS, marking->feed);
    return true;
}

static const struct mark *copy_marks(struct arena *arena, const struct mark *marks, size_t count)
{
    struct mark *copy = arena_new(arena, struct mark, count);

    return count > 0 ? memcpy(copy, marks, count * sizeof *marks) : copy;
}

void change_mark(struct change *change, const struct marking *marking)
{
    struct mark_op *op = change_add_op(change, sizeof *op, apply_marking);

    op->marking = *marking;
    op->marking.feed = arena_text(&change->arena, marking->feed);
    op->marking.raised = copy_marks(&change->arena, marking->raised, marking->raised_count);
    op->marking.dropped = copy_marks(&change->arena, marking->dropped, marking->dropped_count);
}

GArray *marks_read(struct db *db, const char *feed)
{
    scoped_query query =
        db_query(db, "SELECT tag, seen, read FROM marks WHERE feed = ? ORDER BY tag", DB_TEXT(feed));
    GArray *marks = NULL;

    while (query_next(&query)) {
        struct mark mark = { query_int(&query, 0), { query_int(&query, 1), query_int(&query, 2) } };

        marks = marks ?: g_array_new(FALSE, FALSE, sizeof mark);
        g_array_append_val(marks, mark);
    }
    return marks;
}

void marks_erase(struct txn *txn, const char *feed)
{
    if (db_run(txn->db, "DELETE FROM marks WHERE feed = ?", DB_TEXT(feed)) > 0)
        change_touch_object(txn->change, OBJECT_MARKS, feed);
}
