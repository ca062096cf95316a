#include "store/relations.h"

#include "store/notifications.h"

struct relation_op {
    struct op op;
    struct relation relation;
    bool present;
};

static bool apply_relation(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct relation *relation = &((struct relation_op *)op)->relation;

    if (((struct relation_op *)op)->present)
        db_run(txn->db, "INSERT OR IGNORE INTO relations VALUES (?, ?, ?, ?)", DB_TEXT(relation->user),
               DB_INT(relation->kind), DB_TEXT(relation->target), DB_INT(relation->created_at));
    else
        db_run(txn->db, "DELETE FROM relations WHERE user = ? AND kind = ? AND target = ?",
               DB_TEXT(relation->user), DB_INT(relation->kind), DB_TEXT(relation->target));
    bool blocks = relation->kind == RELATION_BLOCK;
    change_touch_object(txn->change, OBJECT_HIDDEN_USERS, relation->user);
    if (blocks)
        change_touch_object(txn->change, OBJECT_HIDDEN_USERS, relation->target);
    if (!((struct relation_op *)op)->present)
        return true;
    notifications_cancel_between(txn, relation->user, relation->target,
                                 blocks ? BLOCKED_DETAIL : MUTED_DETAIL);
    if (blocks)
        notifications_cancel_between(txn, relation->target, relation->user, BLOCKED_DETAIL);
    return true;
}

void change_relate(struct change *change, const struct relation *relation, bool present)
{
    struct relation_op *op = change_add_op(change, sizeof *op, apply_relation);

    op->relation = (struct relation){ arena_text(&change->arena, relation->user), relation->kind,
                                      arena_text(&change->arena, relation->target), change->time };
    op->present = present;
}

void relations_list(struct db *db, const char *user, enum relation_kind kind, int64_t offset, int64_t limit,
                    void (*found)(void *context, const struct relation *relation), void *context)
{
    scoped_query query = db_query(db,
                                  "SELECT target, created_at FROM relations WHERE user = ? AND kind = ?"
                                  " ORDER BY created_at DESC LIMIT ? OFFSET ?",
                                  DB_TEXT(user), DB_INT(kind), DB_INT(limit), DB_INT(offset));

    while (query_next(&query))
        found(context, &(struct relation){ user, kind, query_text(&query, 0), query_int(&query, 1) });
}

void relations_read_hidden(struct db *db, const char *user,
                           void (*found)(void *context, const char *other, enum relation_kind kind),
                           void *context)
{
    scoped_query query = db_query(db,
                                  "SELECT target, kind FROM relations WHERE user = ?1 UNION ALL"
                                  " SELECT user, kind FROM relations WHERE target = ?1 AND kind = ?2",
                                  DB_TEXT(user), DB_INT(RELATION_BLOCK));

    while (query_next(&query))
        found(context, query_text(&query, 0), query_int(&query, 1));
}

bool relations_blocked(struct db *db, const char *user, const char *other)
{
    return db_integer(db,
                      "SELECT 1 FROM relations WHERE user = ?1 AND kind = ?3 AND target = ?2 UNION ALL"
                      " SELECT 1 FROM relations WHERE user = ?2 AND kind = ?3 AND target = ?1",
                      DB_TEXT(user), DB_TEXT(other), DB_INT(RELATION_BLOCK));
}

int64_t relations_erase(struct txn *txn, const char *user, int64_t limit)
{
    scoped_query erased =
        db_query(txn->db,
                 "DELETE FROM relations WHERE (user, kind, target) IN (SELECT user, kind, target"
                 " FROM relations WHERE user = ?1 OR target = ?1 LIMIT ?2) RETURNING user, target",
                 DB_TEXT(user), DB_INT(limit));
    int64_t count = 0;

    for (; query_next(&erased); count++) {
        change_touch_object(txn->change, OBJECT_HIDDEN_USERS, query_text(&erased, 0));
        change_touch_object(txn->change, OBJECT_HIDDEN_USERS, query_text(&erased, 1));
    }
    return count;
}
