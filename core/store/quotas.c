#include "store/quotas.h"

#include "base/clock.h"

#define DIGEST_LENGTH 32

struct quota_op {
    struct op op;
    struct quota quota;
};

/* Uses are numbered, so the one that must have expired to leave room is a single seek away. */
static bool use_rate(struct txn *txn, const struct quota *quota, const char *digest, struct error *err)
{
    int64_t now = txn->change->time;
    int64_t next = 1 + db_integer(txn->db, "SELECT max(ordinal) FROM rate_uses WHERE key = ? AND period = ?",
                                  DB_TEXT(digest), DB_INT(quota->period));
    int64_t free_at =
        quota->max == 0
            ? now + quota->period
            : db_integer(txn->db,
                         "SELECT expires FROM rate_uses WHERE key = ? AND period = ? AND ordinal = ?",
                         DB_TEXT(digest), DB_INT(quota->period), DB_INT(next - quota->max));

    if (free_at > now) {
        fail(err, ERROR_RATE_LIMIT, "the limit \"%s\" allows at most %ld in %g seconds", quota->key,
             quota->max, (double)quota->period / SECOND);
        err->retry_after = (int)MIN((free_at - now + SECOND - 1) / SECOND, G_MAXINT);
        return false;
    }
    db_run(txn->db, "INSERT INTO rate_uses VALUES (?, ?, ?, ?)", DB_TEXT(digest), DB_INT(quota->period),
           DB_INT(next), DB_INT(now + quota->period));
    /* Each use clears away two, so the table shrinks to what is current. */
    db_run(txn->db,
           "DELETE FROM rate_uses WHERE (key, period, ordinal) IN"
           " (SELECT key, period, ordinal FROM rate_uses WHERE expires <= ? ORDER BY expires LIMIT 2)",
           DB_INT(now));
    return true;
}

static bool use_cap(struct txn *txn, const struct quota *quota, const char *digest, struct error *err)
{
    if (db_run(txn->db,
               "INSERT OR IGNORE INTO cap_uses SELECT ?2, ?3, ?1"
               " WHERE ?3 < 0 OR EXISTS (SELECT 1 FROM routes WHERE time = ?2 AND tag = ?3)",
               DB_TEXT(digest), DB_KEY(quota->activity)) == 0)
        return true;
    int64_t used = db_integer(
        txn->db, "INSERT INTO caps VALUES (?, 1) ON CONFLICT DO UPDATE SET used = used + 1 RETURNING used",
        DB_TEXT(digest));
    return used <= quota->max ||
           fail(err, ERROR_RATE_LIMIT, "the limit \"%s\" allows at most %ld %s", quota->key, quota->max,
                quota->activity.tag < 0 ? "reactions" : "activities");
}

static bool apply_quota(struct txn *txn, struct op *op, struct error *err)
{
    const struct quota *quota = &((struct quota_op *)op)->quota;
    /* Keys hold users' ids, which must not outlast an erasure. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, quota->key, -1);

    digest[DIGEST_LENGTH] = '\0';
    if (quota->period > 0 ? use_rate(txn, quota, digest, err) : use_cap(txn, quota, digest, err))
        return true;
    if (quota->message != NULL) {
        int retry_after = err->retry_after;

        fail(err, ERROR_RATE_LIMIT, "%s", quota->message);
        err->retry_after = retry_after;
    }
    return false;
}

bool rate_admits(struct txn *txn, const char *key, int64_t max, int64_t period)
{
    struct quota_op op = { .quota = { .key = key, .max = max, .period = period } };
    struct error ignored;

    return apply_quota(txn, &op.op, &ignored);
}

void change_use_quota(struct change *change, const struct quota *quota)
{
    struct quota_op *op = change_add_op(change, sizeof *op, apply_quota);

    op->quota = *quota;
    op->quota.key = arena_text(&change->arena, quota->key);
    op->quota.message = arena_text(&change->arena, quota->message);
}

void caps_release(struct txn *txn, struct key activity)
{
    scoped_query held =
        db_query(txn->db, "DELETE FROM cap_uses WHERE time = ? AND tag = ? RETURNING key", DB_KEY(activity));

    while (query_next(&held)) {
        struct db_value key = DB_TEXT(query_text(&held, 0));

        if (db_integer(txn->db, "UPDATE caps SET used = used - 1 WHERE key = ? RETURNING used", key) == 0)
            db_run(txn->db, "DELETE FROM caps WHERE key = ?", key);
    }
}
