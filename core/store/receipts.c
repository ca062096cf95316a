#include "store/receipts.h"

#include "base/clock.h"

#define KEPT_FOR (86400 * SECOND)

const char *const receipt_tables[] = {
    "CREATE TABLE receipts (name TEXT NOT NULL UNIQUE, fingerprint TEXT NOT NULL, expires INTEGER NOT NULL, "
    "reply BLOB)",
    NULL,
};

const struct receipt *receipt_find(struct db *db, const char *name, int64_t now, struct arena *arena)
{
    scoped_query query =
        db_query(db, "SELECT fingerprint, reply FROM receipts WHERE name = ? AND expires > ?", DB_TEXT(name),
                 DB_INT(now));

    if (!query_next(&query))
        return NULL;
    struct receipt *receipt = arena_new(arena, struct receipt, 1);
    *receipt = (struct receipt){ name, arena_text(arena, query_text(&query, 0)),
                                 arena_slice(arena, query_slice(&query, 1)) };
    return receipt;
}

struct receipt_op {
    struct op op;
    struct receipt receipt;
    bool taken;
};

static bool apply_issue(struct txn *txn, struct op *op, struct error *err)
{
    struct receipt_op *issue = (struct receipt_op *)op;
    const struct receipt *receipt = &issue->receipt;
    struct db_value now = DB_INT(txn->change->time);

    /* Each clears away the two oldest, so the table shrinks to what is current. */
    db_run(txn->db,
           "DELETE FROM receipts WHERE rowid IN (SELECT rowid FROM receipts ORDER BY rowid LIMIT 2) AND "
           "expires <= ?",
           now);
    db_run(txn->db, "DELETE FROM receipts WHERE name = ? AND expires <= ?", DB_TEXT(receipt->name), now);
    issue->taken = db_run(txn->db, "INSERT OR IGNORE INTO receipts VALUES (?, ?, ? + ?, CAST(? AS BLOB))",
                          DB_TEXT(receipt->name), DB_TEXT(receipt->fingerprint), now, DB_INT(KEPT_FOR),
                          DB_SLICE(receipt->reply)) == 0 &&
                   !db_failed(txn->db);
    return !issue->taken || fail(err, ERROR_CONFLICT, "this Idempotency-Key is in use");
}

static bool apply_complete(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct receipt *receipt = &((struct receipt_op *)op)->receipt;

    db_run(txn->db, "UPDATE receipts SET reply = CAST(? AS BLOB) WHERE name = ?", DB_SLICE(receipt->reply),
           DB_TEXT(receipt->name));
    return true;
}

static struct receipt_op *add_op(struct change *change,
                                 bool (*apply)(struct txn *, struct op *, struct error *),
                                 const struct receipt *receipt)
{
    struct receipt_op *op = change_add_first_op(change, sizeof *op, apply);

    op->receipt = (struct receipt){ arena_text(&change->arena, receipt->name),
                                    arena_text(&change->arena, receipt->fingerprint),
                                    arena_slice(&change->arena, receipt->reply) };
    return op;
}

const bool *change_issue_receipt(struct change *change, const struct receipt *receipt)
{
    return &add_op(change, apply_issue, receipt)->taken;
}

void change_complete_receipt(struct change *change, const struct receipt *receipt)
{
    add_op(change, apply_complete, receipt);
}
