/* A row's way through the worker: claims, reports and retries. */
#include "base/clock.h"
#include "store/activities.h"
#include "store/notifications.h"

#define FIRST_RETRY (2 * SECOND)
#define LONGEST_RETRY (SECOND * 6 * 3600)

struct move_op {
    struct op op;
    struct row_move move;
};

static void ring(struct txn *txn, const char *user, const struct row_move *move)
{
    g_autofree char *feed = g_strconcat(BELL_GROUP ":", user, NULL);

    activity_create(txn, move->bell, move->bell_foreign_id);
    txn->ringing = true;
    routes_add(txn, move->bell->key, feed, ROUTE_ADDED, (struct names){ (const char *[]){ feed }, 1 });
    txn->ringing = false;
}

static bool apply_move(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    struct row_move *move = &((struct move_op *)op)->move;
    bool waits = move->status <= STATUS_SENDING;

    if (move->status == STATUS_SENDING)
        move->made = db_run(txn->db,
                            "UPDATE notifications SET version = ?3, updated_at = ?4, status = 1, due = ?5, "
                            "attempts = attempts + 1,"
                            " message = ?6, bundle = iif(?7, 'm' || ?6, NULL) WHERE id = ?1 AND version = ?2 "
                            "AND revoked ISNULL",
                            DB_INT(move->id), DB_INT(move->version), DB_INT(txn->change->number),
                            DB_INT(txn->change->time), DB_INT(move->due), DB_INT(move->message),
                            DB_INT(move->bundled)) > 0;
    else if (waits)
        move->made =
            db_run(
                txn->db,
                "UPDATE notifications SET version = ?3, updated_at = ?4, status = 0, due = ?5, detail = ?6,"
                " scheduled_for = iif(?5 < ?7, ?5, scheduled_for) WHERE id = ?1 AND version = ?2",
                DB_INT(move->id), DB_INT(move->version), DB_INT(txn->change->number),
                DB_INT(txn->change->time), DB_INT(move->due), DB_TEXT(move->detail), DB_INT(DUE_CLAIMED)) > 0;
    else
        move->made =
            db_run(txn->db,
                   "UPDATE notifications SET version = ?3, updated_at = ?4, status = ?5, detail = ?6, due = "
                   "NULL,"
                   " bundle = iif(?5 = 4 AND message NOTNULL, bundle, NULL), bell_time = ?7, bell_tag = ?8, "
                   "sent_at = iif(?7 ISNULL, NULL, ?4),"
                   " attempts = attempts + (?7 NOTNULL) WHERE id = ?1 AND version = ?2",
                   DB_INT(move->id), DB_INT(move->version), DB_INT(txn->change->number),
                   DB_INT(txn->change->time), DB_INT(move->status), DB_TEXT(move->detail),
                   move->bell != NULL ? DB_KEY(move->bell->key) : DB_NO_KEY) > 0;
    if (move->made && move->bell != NULL)
        ring(txn, move->user, move);
    /* A row that changed under the worker may be due still. */
    if (!move->made || (waits && move->due < DUE_CLAIMED))
        notifications_wake(txn, move->method, move->made ? move->due : 0);
    return true;
}

const struct row_move *change_move_notification(struct change *change, const struct row_move *move)
{
    struct move_op *op = change_add_op(change, sizeof *op, apply_move);

    op->op.never_refuses = true;
    op->move = *move;
    op->move.user = arena_text(&change->arena, move->user);
    op->move.method = arena_text(&change->arena, move->method);
    op->move.detail = arena_text(&change->arena, move->detail ?: "");
    return &op->move;
}

struct counting_op {
    struct op op;
    int64_t count;
    struct report report;
    const char *text;
    bool claims;
};

/* The jitter, a quarter either way, comes from the claim, so that applying this draws no random number. */
static int64_t retry_delay(const struct report *report, int64_t attempts)
{
    uint64_t scattered = key_hash((struct key){ report->claim * 31 + report->first, 0 }) >> 32;
    int64_t delay = FIRST_RETRY;

    while (--attempts > 0 && delay < LONGEST_RETRY)
        delay *= 3;
    delay = MIN(delay, LONGEST_RETRY);
    return MAX(delay - delay / 4 + (int64_t)(scattered % 1000) * (delay / 2000), report->retry_after);
}

#define IN_MESSAGE_OF(id)                                     \
    "id IN (SELECT " id " UNION SELECT id FROM notifications" \
    " WHERE bundle = (SELECT bundle FROM notifications WHERE id = " id "))"

static bool apply_report(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    struct counting_op *op = (struct counting_op *)base;
    const struct report *report = &op->report;
    struct db_value now = DB_INT(txn->change->time);
    scoped_query first =
        db_query(txn->db, "SELECT attempts, attempts_max, method FROM notifications WHERE id = ?",
                 DB_INT(report->first));

    if (!query_next(&first))
        return true;
    int64_t due = txn->change->time + retry_delay(report, query_int(&first, 0));
    enum notification_status status =
        report->status == STATUS_SCHEDULED && query_int(&first, 0) >= query_int(&first, 1) ? STATUS_FAILED
                                                                                           : report->status;
    if (status == STATUS_SCHEDULED)
        notifications_wake(txn, query_text(&first, 2), due);
    query_end(&first);
    op->count = db_run(
        txn->db,
        "UPDATE notifications SET version = ?3, updated_at = ?4, sent_at = iif(?5 = 2, ?4, NULL),"
        " status = iif(revoked ISNULL OR ?5 = 2, ?5, 3), detail = iif(revoked ISNULL OR ?5 = 2, ?6, revoked),"
        " due = iif(revoked ISNULL AND ?5 = 0, ?7, NULL), "
        " scheduled_for = iif(revoked ISNULL AND ?5 = 0, ?7, scheduled_for),"
        " bundle = iif(revoked ISNULL AND ?5 IN (0, 4), bundle, NULL)"
        " WHERE " IN_MESSAGE_OF("?1") " AND version = ?2 AND +status = 1",
        DB_INT(report->first), DB_INT(report->claim), DB_INT(txn->change->number), now, DB_INT(status),
        DB_TEXT(report->detail), DB_INT(due));
    return true;
}

const int64_t *change_report(struct change *change, const struct report *report)
{
    struct counting_op *op = change_add_op(change, sizeof *op, apply_report);

    op->op.never_refuses = true;
    op->report = *report;
    op->report.detail = arena_text(&change->arena, report->detail ?: "");
    return &op->count;
}

static int64_t wake_each(struct txn *txn, struct query *methods)
{
    g_autofree char *last = NULL;
    int64_t count = 0;

    for (; query_next(methods); count++) {
        if (g_strcmp0(last, query_text(methods, 0)) == 0)
            continue;
        g_free(last);
        last = g_strdup(query_text(methods, 0));
        notifications_wake(txn, last, 0);
    }
    return count;
}

/* A message goes again whole. Its parts would share its id, and a receiver would drop all but the first. */
#define RETRY(index, condition)                                                               \
    "UPDATE notifications " index                                                             \
    " SET version = ?1, updated_at = ?2, status = 0, due = 0, scheduled_for = ?2,"            \
    " attempts_max = attempts + attempts_max WHERE (?4 ISNULL OR method = ?4) AND " condition \
    " RETURNING method"

static bool apply_retry(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    struct counting_op *op = (struct counting_op *)base;
    scoped_query retried = db_query(
        txn->db,
        op->report.first != 0 ? RETRY("", "+status = 4 AND " IN_MESSAGE_OF("?3"))
                              : RETRY("INDEXED BY notifications_by_status", "status = 4 AND ?3 = 0"),
        DB_INT(txn->change->number), DB_INT(txn->change->time), DB_INT(op->report.first), DB_TEXT(op->text));

    op->count = wake_each(txn, &retried);
    return true;
}

const int64_t *change_retry_notifications(struct change *change, int64_t id, const char *method)
{
    struct counting_op *op = change_add_op(change, sizeof *op, apply_retry);

    op->report.first = id;
    op->text = arena_text(&change->arena, method);
    return &op->count;
}

#define RELEASABLE                                                                                          \
    "SELECT id FROM notifications INDEXED BY notifications_held WHERE due = " G_STRINGIFY(                  \
        DUE_HELD) " AND reason IN (SELECT value FROM json_each(?1)) UNION ALL SELECT id FROM notifications" \
                  " INDEXED BY notifications_by_status WHERE ?2 AND status = 1 AND due = " G_STRINGIFY(     \
                      DUE_CLAIMED)

bool notifications_need_release(struct db *db, const char *reasons, bool claims)
{
    return db_integer(db, RELEASABLE, DB_TEXT(reasons), DB_INT(claims)) != 0;
}

static bool apply_release(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    const struct counting_op *op = (struct counting_op *)base;
    scoped_query released =
        db_query(txn->db,
                 "UPDATE notifications SET version = ?3, status = 0, due = ?4, detail = ''"
                 " WHERE id IN (" RELEASABLE ") RETURNING method",
                 DB_TEXT(op->text), DB_INT(op->claims), DB_INT(txn->change->number), DB_INT(0));

    wake_each(txn, &released);
    return true;
}

void change_release_notifications(struct change *change, const char *reasons, bool claims)
{
    struct counting_op *op = change_add_op(change, sizeof *op, apply_release);

    op->text = arena_text(&change->arena, reasons);
    op->claims = claims;
}
