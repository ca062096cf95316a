/* Stopping what waits: when asked to, or because its subject, its user or the user's wishes have changed. */
#include "base/clock.h"
#include "base/zone.h"
#include "store/activities.h"
#include "store/notifications.h"
#include "store/recipients.h"

#define WITHDRAWALS_PER_SLICE 500

/* One that is being sent cannot be called back. It is marked, so that it is not tried again. */
static bool cancel(struct txn *txn, int64_t id, const char *detail)
{
    if (db_run(txn->db,
               "UPDATE notifications SET version = ?, updated_at = ?, status = 3, detail = ?, due = NULL, "
               "bundle = NULL"
               " WHERE id = ? AND +status = 0",
               DB_INT(txn->change->number), DB_INT(txn->change->time), DB_TEXT(detail), DB_INT(id)) > 0)
        return true;
    db_run(txn->db, "UPDATE notifications SET revoked = ? WHERE id = ? AND +status = 1", DB_TEXT(detail),
           DB_INT(id));
    return false;
}

static void keep_id(void *ids, const struct notification *row)
{
    g_array_append_val(ids, row->id);
}

static int64_t cancel_matching(struct txn *txn, struct notification_filter filter, const char *detail)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    int64_t count = 0;

    filter.statuses = 1U << STATUS_SCHEDULED | 1U << STATUS_SENDING;
    filter.activity = KEY_BOTTOM;
    notifications_list(txn->db, &filter, -1, keep_id, ids);
    for (guint i = 0; i < ids->len; i++)
        count += cancel(txn, g_array_index(ids, int64_t, i), detail);
    return count;
}

static void finish_each(struct txn *txn, struct query *broadcasts)
{
    while (query_next(broadcasts))
        broadcast_finish(txn, query_int(broadcasts, 0));
}

/* Sorting reads them all before the first is changed. */
#define UNFINISHED(condition)                                                                        \
    "SELECT id FROM broadcasts INDEXED BY unfinished_broadcasts WHERE cursor NOTNULL AND " condition \
    " ORDER BY id"
#define MATCHING_BROADCASTS \
    UNFINISHED("(?1 ISNULL OR key = ?1) AND (?2 ISNULL OR reason = ?2) AND (?3 ISNULL OR sender = ?3)")

struct cancel_op {
    struct op op;
    struct notification_filter filter;
    const char *detail;
    int64_t count;
};

static bool apply_cancel(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    struct cancel_op *op = (struct cancel_op *)base;
    const struct notification_filter *filter = &op->filter;

    op->count = cancel_matching(txn, *filter, op->detail);
    if (filter->id != 0)
        return true;
    scoped_query broadcasts = db_query(txn->db, MATCHING_BROADCASTS, DB_TEXT(filter->key),
                                       DB_TEXT(filter->reason), DB_TEXT(filter->sender));
    if (filter->user == NULL && filter->method == NULL)
        finish_each(txn, &broadcasts);
    while (query_next(&broadcasts))
        db_run(txn->db, "INSERT OR IGNORE INTO broadcast_skips VALUES (?, ?, ?)",
               DB_INT(query_int(&broadcasts, 0)), DB_TEXT(filter->user ?: ""), DB_TEXT(filter->method ?: ""));
    return true;
}

const int64_t *change_cancel_notifications(struct change *change, const struct notification_filter *filter,
                                           const char *detail)
{
    struct arena *arena = &change->arena;
    struct cancel_op *op = change_add_op(change, sizeof *op, apply_cancel);

    op->filter = (struct notification_filter){ .id = filter->id,
                                               .user = arena_text(arena, filter->user),
                                               .sender = arena_text(arena, filter->sender),
                                               .reason = arena_text(arena, filter->reason),
                                               .method = arena_text(arena, filter->method),
                                               .key = arena_text(arena, filter->key) };
    op->detail = arena_text(arena, detail);
    return &op->count;
}

void notifications_cancel_between(struct txn *txn, const char *user, const char *sender, const char *detail)
{
    cancel_matching(txn, (struct notification_filter){ .user = user, .sender = sender }, detail);
}

/* Quiet hours and a digest's hour may have moved, so a row that they put off is looked at again. */
void notifications_reconsider(struct txn *txn, const char *user, const json_t *preferences)
{
    scoped_query waiting = db_query(
        txn->db,
        "SELECT id, reason, method, critical, digest, status = 0 AND attempts = 0 AND due < ?, detail, due"
        " FROM notifications INDEXED BY notifications_by_user WHERE user = ? AND due NOTNULL",
        DB_INT(DUE_CLAIMED), DB_TEXT(user));

    while (query_next(&waiting)) {
        int64_t id = query_int(&waiting, 0);
        int64_t now = txn->change->time;
        bool put_off = strcmp(query_text(&waiting, 6), QUIET_DETAIL) == 0;
        bool movable = query_int(&waiting, 5) && query_int(&waiting, 7) > now &&
                       (put_off || !query_is_null(&waiting, 4));

        if (!query_int(&waiting, 3) &&
            !preferences_allow(preferences, query_text(&waiting, 1), query_text(&waiting, 2))) {
            cancel(txn, id, REFUSED_BY_PREFERENCE);
        } else if (movable) {
            int64_t from = MAX(now, query_int(&waiting, 7) - 86400 * SECOND);
            int64_t due =
                put_off ? 0
                        : zone_next_time(preferences_zone(preferences), from, (int)query_int(&waiting, 4));

            notifications_wake(txn, query_text(&waiting, 2), due);
            db_run(
                txn->db,
                "UPDATE notifications SET version = ?1, due = ?2, scheduled_for = max(?2, ?3) WHERE id = ?4",
                DB_INT(txn->change->number), DB_INT(due), DB_INT(now), DB_INT(id));
        }
    }
}

struct doomed {
    int64_t id;
    struct key bell; /* KEY_BOTTOM for none */
};

#define DOOMED(index, condition)                                                                    \
    "SELECT id, bell_time, bell_tag FROM notifications INDEXED BY notifications_by_" index " WHERE" \
    " " condition

/* Read whole first, since erasing a bell's entry comes back here, to the same statement. */
static GArray *read_doomed(struct query *query)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct doomed));

    while (query_next(query))
        g_array_append_vals(rows,
                            &(struct doomed){ query_int(query, 0),
                                              query_is_null(query, 1) ? KEY_BOTTOM : query_key(query, 1) },
                            1);
    return rows;
}

static void silence(struct txn *txn, const struct doomed *row)
{
    if (!key_equal(row->bell, KEY_BOTTOM))
        activity_erase(txn, row->bell);
}

static void drop_attributes(struct txn *txn, int64_t id)
{
    db_run(txn->db,
           "DELETE FROM notification_attributes WHERE id = ?1 AND (name, value) IN " SEARCHABLE(
               "(SELECT attributes FROM notifications WHERE id = ?1)"),
           DB_INT(id));
}

static void forget(struct txn *txn, int64_t id, struct key cause)
{
    if (!db_integer(
            txn->db,
            "SELECT (cause_time, cause_tag) = (?, ?) AND attributes != '{}' FROM notifications WHERE id = ?",
            DB_KEY(cause), DB_INT(id)))
        return;
    drop_attributes(txn, id);
    db_run(txn->db, "UPDATE notifications SET attributes = '{}' WHERE id = ?", DB_INT(id));
}

static void withdraw_after(struct txn *txn, struct key subject, int64_t cursor, bool forgets)
{
    /* A reaction's key has a negative tag. Its rows are found by their cause, and all at once. */
    bool sliced = subject.tag >= 0;
    scoped_query query = db_query(
        txn->db,
        sliced ? DOOMED("activity", "activity_time = ? AND activity_tag = ? AND id > ? ORDER BY id LIMIT ?")
               : DOOMED("cause", "cause_time = ? AND cause_tag = ? AND id > ? LIMIT ?"),
        DB_KEY(subject), DB_INT(cursor), DB_INT(sliced ? WITHDRAWALS_PER_SLICE : -1));
    g_autoptr(GArray) rows = read_doomed(&query);

    for (guint i = 0; i < rows->len; i++) {
        cursor = g_array_index(rows, struct doomed, i).id;
        cancel(txn, cursor, DELETED_DETAIL);
        silence(txn, &g_array_index(rows, struct doomed, i));
        if (forgets)
            forget(txn, cursor, subject);
    }
    if (sliced && rows->len == WITHDRAWALS_PER_SLICE) {
        db_run(txn->db, "INSERT INTO withdrawals VALUES (?, ?, ?, ?)", DB_KEY(subject), DB_INT(cursor),
               DB_INT(forgets));
        notifications_wake(txn, NULL, 0);
    }
}

void notifications_withdraw(struct txn *txn, struct key subject)
{
    scoped_query broadcasts = db_query(
        txn->db,
        UNFINISHED("((cause_time, cause_tag) = (?1, ?2) OR (activity_time, activity_tag) = (?1, ?2))"),
        DB_KEY(subject));

    finish_each(txn, &broadcasts);
    withdraw_after(txn, subject, 0, false);
}

bool withdrawals_pending(struct db *db)
{
    return db_integer(db, "SELECT 1 FROM withdrawals");
}

bool withdrawals_continue(struct txn *txn)
{
    scoped_query oldest = db_query(
        txn->db, "DELETE FROM withdrawals WHERE rowid = (SELECT min(rowid) FROM withdrawals) RETURNING *");

    if (!query_next(&oldest))
        return false;
    withdraw_after(txn, query_key(&oldest, 0), query_int(&oldest, 2), query_int(&oldest, 3));
    return true;
}

static bool apply_withdrawals(struct txn *txn, G_GNUC_UNUSED struct op *op, G_GNUC_UNUSED struct error *err)
{
    withdrawals_continue(txn);
    return true;
}

void change_continue_withdrawals(struct change *change)
{
    change_add_op(change, sizeof(struct op), apply_withdrawals);
}

void notifications_forget(struct txn *txn, struct key cause)
{
    withdraw_after(txn, cause, 0, true);
}

int64_t notifications_erase_user(struct txn *txn, const char *user, int64_t limit)
{
    scoped_query broadcasts = db_query(txn->db, UNFINISHED("sender = ?"), DB_TEXT(user));

    finish_each(txn, &broadcasts);
    db_run(txn->db, "DELETE FROM broadcast_skips WHERE user = ?", DB_TEXT(user));
    recipient_erase(txn, user);
    scoped_query query = db_query(
        txn->db, DOOMED("user", "user = ?1") " UNION ALL " DOOMED("sender", "sender = ?1") " LIMIT ?2",
        DB_TEXT(user), DB_INT(limit));
    g_autoptr(GArray) rows = read_doomed(&query);
    for (guint i = 0; i < rows->len; i++) {
        const struct doomed *row = &g_array_index(rows, struct doomed, i);

        silence(txn, row);
        drop_attributes(txn, row->id);
        db_run(txn->db, "DELETE FROM notifications WHERE id = ?", DB_INT(row->id));
    }
    return rows->len;
}

void broadcasts_erase(struct txn *txn, const char *feed)
{
    scoped_query broadcasts = db_query(txn->db, UNFINISHED("feed = ?"), DB_TEXT(feed));

    finish_each(txn, &broadcasts);
    db_run(txn->db, "DELETE FROM broadcasts WHERE feed = ?", DB_TEXT(feed));
}
