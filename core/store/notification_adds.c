/* Making rows: for one user, and for a broadcast's followers a slice at a time. */
#include "base/name.h"
#include "base/zone.h"
#include "store/notifications.h"
#include "store/quotas.h"
#include "store/recipients.h"
#include "store/relations.h"

#define FOLLOWERS_PER_SLICE 250

struct post_op {
    struct op op;
    struct posting posting;
    int64_t broadcast; /* that is being expanded, or 0 */
    bool echoes;
    struct posted posted;
};

void notifications_wake(struct txn *txn, const char *method, int64_t due)
{
    change_add_event(txn->change, EVENT_DUE, arena_text(&txn->change->arena, method))->due = due;
}

static struct db_value optional_key(struct key key)
{
    return key_equal(key, KEY_BOTTOM) ? DB_NO_KEY : DB_KEY(key);
}

static bool was_told(struct txn *txn, const struct post_op *op, const struct notification *row)
{
    const struct posting *posting = &op->posting;

    if (op->broadcast != 0 &&
        db_integer(
            txn->db,
            "SELECT 1 FROM broadcast_skips WHERE broadcast = ? AND user IN ('', ?) AND method IN ('', ?)",
            DB_INT(op->broadcast), DB_TEXT(row->user), DB_TEXT(row->method)))
        return true;
    return !key_equal(posting->cause, KEY_BOTTOM) &&
           db_integer(txn->db,
                      "SELECT 1 FROM notifications INDEXED BY notifications_by_cause"
                      " WHERE cause_time = ? AND cause_tag = ? AND user = ? AND reason = ? AND method = ?",
                      DB_KEY(posting->cause), DB_TEXT(row->user), DB_TEXT(row->reason), DB_TEXT(row->method));
}

static const char *objection_to(struct txn *txn, const struct notification *row, const struct row_plan *plan,
                                const json_t *preferences)
{
    if (!row->critical && !preferences_allow(preferences, row->reason, row->method))
        return REFUSED_BY_PREFERENCE;
    if (row->sender != NULL && relations_blocked(txn->db, row->user, row->sender))
        return BLOCKED_DETAIL;
    if (plan->throttle == NULL)
        return NULL;
    g_autofree char *key =
        g_strjoin("\n", "throttle", row->user, row->reason, row->method, plan->throttle, NULL);
    return rate_admits(txn, key, plan->throttle_max, plan->throttle_per) ? NULL
                                                                         : "over the reason's throttle";
}

/* A row joins the batch that is open, and so goes when the first of it falls due. */
static int64_t choose_time(struct txn *txn, const struct posting *posting, const struct row_plan *plan,
                           const char *bundle, const json_t *preferences)
{
    int64_t time = posting->scheduled_for + plan->delay;

    if (plan->digest >= 0)
        return zone_next_time(preferences_zone(preferences), time, (int)plan->digest);
    if (bundle == NULL)
        return time;
    return db_integer(txn->db, "SELECT min(due) FROM notifications WHERE bundle = ? AND due BETWEEN ? AND ?",
                      DB_TEXT(bundle), DB_INT(posting->scheduled_for), DB_INT(time))
               ?: time;
}

static void insert(struct txn *txn, const struct post_op *op, const struct row_plan *plan,
                   struct notification *row)
{
    bool waits = row->status == STATUS_SCHEDULED;

    db_run(txn->db,
           "INSERT INTO notifications (version, status, scheduled_for, created_at, updated_at, attempts_max, "
           "event,"
           " activity_time, activity_tag, critical, user, sender, key, bundle, reason, method, detail, "
           "attributes, due, bulk,"
           " digest, cause_time, cause_tag)"
           " VALUES (?1, ?2, ?3, ?4, ?4, ?5, nullif(?6, 0), ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, "
           "?17, iif(?2, NULL, ?3),"
           " ?18, nullif(?19, -1), ?20, ?21)",
           DB_INT(txn->change->number), DB_INT(row->status), DB_INT(row->scheduled_for),
           DB_INT(row->created_at), DB_INT(plan->attempts_max), DB_INT(row->event),
           optional_key(row->activity), DB_INT(row->critical), DB_TEXT(row->user), DB_TEXT(row->sender),
           DB_TEXT(row->key), DB_TEXT(waits ? row->bundle : NULL), DB_TEXT(row->reason), DB_TEXT(row->method),
           DB_TEXT(row->detail), DB_SLICE(row->attributes), DB_INT(op->broadcast != 0), DB_INT(plan->digest),
           optional_key(op->posting.cause));
    row->id = sqlite3_last_insert_rowid(txn->db->connection);
    row->event = row->event ?: row->id;
    if (row->attributes.length > strlen("{}"))
        db_run(txn->db, "INSERT INTO notification_attributes SELECT key, text, ?1 FROM " SEARCHABLE("?2"),
               DB_INT(row->id), DB_SLICE(row->attributes));
    if (waits)
        notifications_wake(txn, row->method, row->scheduled_for);
}

static void post_to(struct txn *txn, struct post_op *op, const char *user)
{
    const struct posting *posting = &op->posting;
    json_auto_t *preferences = preferences_read(txn->db, user);
    struct notification row = { .created_at = txn->change->time,
                                .updated_at = txn->change->time,
                                .activity = posting->activity,
                                .critical = posting->critical,
                                .user = user,
                                .sender = posting->sender,
                                .key = posting->key,
                                .reason = posting->reason,
                                .attributes = posting->attributes };

    for (const struct row_plan *plan = posting->plans; plan < posting->plans + posting->plan_count; plan++) {
        g_autofree char *bundle =
            plan->bundle != NULL ? g_strjoin("\n", row.reason, plan->method, plan->bundle, user, NULL) : NULL;

        row.method = plan->method;
        if (was_told(txn, op, &row))
            continue;
        const char *objection = objection_to(txn, &row, plan, preferences);
        row.status = objection != NULL ? STATUS_CANCELLED : STATUS_SCHEDULED;
        row.detail = objection ?: "";
        row.bundle = bundle;
        row.scheduled_for = choose_time(txn, posting, plan, bundle, preferences);
        insert(txn, op, plan, &row);
        if (op->echoes)
            op->posted.rows[op->posted.count++] = notification_copy(&txn->change->arena, &row);
    }
}

static bool apply_post(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    struct post_op *op = (struct post_op *)base;
    const struct posting *posting = &op->posting;

    if (posting->only_if_new != NULL && *posting->only_if_new != FOLLOW_MADE &&
        *posting->only_if_new != FOLLOW_REQUESTED)
        return true;
    if (posting->user != NULL) {
        post_to(txn, op, posting->user);
    } else if (db_run(
                   txn->db,
                   "INSERT OR IGNORE INTO broadcasts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
                   DB_TEXT(posting->followers), DB_TEXT(posting->sender), DB_TEXT(posting->key),
                   DB_TEXT(posting->reason), DB_TEXT(posting->only_method), DB_SLICE(posting->attributes),
                   DB_INT(posting->scheduled_for), DB_KEY(posting->activity), DB_KEY(posting->cause),
                   DB_INT(txn->change->number)) > 0) {
        notifications_wake(txn, NULL, 0);
    }
    return true;
}

static bool apply_expand(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    struct post_op *op = (struct post_op *)base;
    int64_t cursor = 0;
    int count = 0;
    scoped_query follows = db_query(txn->db,
                                    "SELECT (SELECT name FROM feeds WHERE id = source), follows.created_at, "
                                    "opened <= made FROM broadcasts"
                                    " CROSS JOIN follows ON target = (SELECT id FROM feeds WHERE name = "
                                    "feed) AND follows.created_at > cursor"
                                    " WHERE broadcasts.id = ? ORDER BY follows.created_at LIMIT ?",
                                    DB_INT(op->broadcast), DB_INT(FOLLOWERS_PER_SLICE));

    for (; query_next(&follows); count++) {
        const char *user = feed_name_id(query_text(&follows, 0));

        cursor = query_int(&follows, 1);
        if (query_int(&follows, 2) && g_strcmp0(user, op->posting.sender) != 0)
            post_to(txn, op, user);
    }
    if (count == FOLLOWERS_PER_SLICE) {
        db_run(txn->db, "UPDATE broadcasts SET cursor = ?, turn = ? WHERE id = ?", DB_INT(cursor),
               DB_INT(txn->change->number), DB_INT(op->broadcast));
    } else {
        broadcast_finish(txn, op->broadcast);
    }
    return true;
}

/* The row stays, to keep an edit from broadcasting again, but keeps nobody's name or text. */
void broadcast_finish(struct txn *txn, int64_t id)
{
    db_run(txn->db,
           "UPDATE broadcasts SET cursor = NULL, sender = NULL, key = NULL, attributes = '' WHERE id = ?",
           DB_INT(id));
    db_run(txn->db, "DELETE FROM broadcast_skips WHERE broadcast = ?", DB_INT(id));
}

static struct post_op *add_op(struct change *change, bool (*apply)(struct txn *, struct op *, struct error *),
                              const struct posting *posting)
{
    struct arena *arena = &change->arena;
    struct post_op *op = change_add_op(change, sizeof *op, apply);
    struct posting *copy = &op->posting;
    const char **texts[] = { &copy->user, &copy->followers, &copy->sender,
                             &copy->key,  &copy->reason,    &copy->only_method };

    op->op.never_refuses = true;
    *copy = *posting;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = arena_text(arena, *texts[i]);
    copy->attributes = arena_slice(arena, posting->attributes);
    copy->plans = arena_new(arena, struct row_plan, posting->plan_count);
    for (size_t i = 0; i < posting->plan_count; i++) {
        copy->plans[i] = posting->plans[i];
        copy->plans[i].method = arena_text(arena, posting->plans[i].method);
        copy->plans[i].bundle = arena_text(arena, posting->plans[i].bundle);
        copy->plans[i].throttle = arena_text(arena, posting->plans[i].throttle);
    }
    return op;
}

const struct posted *change_post(struct change *change, const struct posting *posting, bool echoes)
{
    struct post_op *op = add_op(change, apply_post, posting);

    op->echoes = echoes;
    op->posted.rows = arena_new(&change->arena, struct notification *, posting->plan_count);
    return &op->posted;
}

void change_expand_broadcast(struct change *change, int64_t id, const struct posting *posting)
{
    add_op(change, apply_expand, posting)->broadcast = id;
}

int64_t broadcast_read_next(struct db *db, const char *reasons, struct arena *arena, struct posting *posting)
{
    scoped_query query =
        db_query(db,
                 "SELECT * FROM broadcasts INDEXED BY unfinished_broadcasts WHERE cursor NOTNULL"
                 " AND reason IN (SELECT value FROM json_each(?)) ORDER BY turn",
                 DB_TEXT(reasons));

    if (!query_next(&query))
        return 0;
    *posting = (struct posting){ .followers = arena_text(arena, query_text(&query, 1)),
                                 .sender = arena_text(arena, query_text(&query, 2)),
                                 .key = arena_text(arena, query_text(&query, 3)),
                                 .reason = arena_text(arena, query_text(&query, 4)),
                                 .only_method = arena_text(arena, query_text(&query, 5)),
                                 .attributes = arena_slice(arena, query_slice(&query, 6)),
                                 .scheduled_for = query_int(&query, 7),
                                 .activity = query_key(&query, 8),
                                 .cause = query_key(&query, 10) };
    return query_int(&query, 0);
}

void notifications_note_entry(struct txn *txn, const char *feed, struct key key)
{
    if (txn->ringing || !g_str_has_prefix(feed, BELL_GROUP ":"))
        return;
    db_run(txn->db,
           "INSERT INTO notifications (version, status, scheduled_for, sent_at, created_at, updated_at, "
           "attempts, activity_time,"
           " activity_tag, user, sender, reason, method, attributes)"
           " SELECT ?1, ?2, ?3, ?3, ?3, ?3, 1, time, tag, ?4, author, body ->> 'verb', 'in_app', '{}' FROM "
           "activities"
           " WHERE time = ?5 AND tag = ?6",
           DB_INT(txn->change->number), DB_INT(STATUS_SENT), DB_INT(txn->change->time),
           DB_TEXT(feed_name_id(feed)), DB_KEY(key));
}
