/* The tables of the queue, and reading them. */
#include "store/notifications.h"

/* An index ends with the id, so each list is one range, already in order. Only the indexes by user, sender
 * and key are written at random. */
const char *const notification_tables[] = {
    "CREATE TABLE notifications (id INTEGER PRIMARY KEY AUTOINCREMENT, version INTEGER NOT NULL,"
    "  status INTEGER NOT NULL, scheduled_for INTEGER NOT NULL, sent_at INTEGER, created_at INTEGER NOT NULL,"
    "  updated_at INTEGER NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, attempts_max INTEGER NOT NULL "
    "DEFAULT 1,"
    "  event INTEGER, message INTEGER, activity_time INTEGER, activity_tag INTEGER,"
    "  critical INTEGER NOT NULL DEFAULT 0, user TEXT NOT NULL, sender TEXT, key TEXT, bundle TEXT, revoked "
    "TEXT,"
    "  reason TEXT NOT NULL, method TEXT NOT NULL, detail TEXT NOT NULL DEFAULT '', attributes TEXT NOT NULL,"
    "  due INTEGER, bulk INTEGER NOT NULL DEFAULT 0, digest INTEGER, cause_time INTEGER, cause_tag INTEGER,"
    "  bell_time INTEGER, bell_tag INTEGER)",
    "CREATE INDEX notifications_by_due ON notifications (method, bulk, due) WHERE due NOTNULL",
    "CREATE INDEX notifications_held ON notifications (reason) WHERE due = " G_STRINGIFY(DUE_HELD),
    "CREATE INDEX notifications_by_bundle ON notifications (bundle, due) WHERE bundle NOTNULL",
    "CREATE INDEX notifications_by_user ON notifications (user)",
    "CREATE INDEX notifications_by_sender ON notifications (sender) WHERE sender NOTNULL",
    "CREATE INDEX notifications_by_key ON notifications (key) WHERE key NOTNULL",
    "CREATE INDEX notifications_by_reason ON notifications (reason)",
    "CREATE INDEX notifications_by_method ON notifications (method)",
    "CREATE INDEX notifications_by_status ON notifications (status)",
    "CREATE INDEX notifications_by_schedule ON notifications (scheduled_for)",
    "CREATE INDEX notifications_by_sent ON notifications (sent_at) WHERE sent_at NOTNULL",
    "CREATE INDEX notifications_by_activity ON notifications (activity_time, activity_tag) WHERE "
    "activity_time NOTNULL",
    "CREATE INDEX notifications_by_cause ON notifications (cause_time, cause_tag, user) WHERE cause_time "
    "NOTNULL",
    "CREATE TABLE notification_attributes (name TEXT, value TEXT, id INTEGER, PRIMARY KEY (name, value, id)) "
    "WITHOUT ROWID",

    /* Addressed to the followers at change `made`. `cursor` is the last follow expanded, and null when it is
       finished. */
    "CREATE TABLE broadcasts (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  feed TEXT NOT NULL, sender TEXT, key TEXT, reason TEXT "
    "NOT NULL,"
    "  method TEXT, attributes TEXT NOT NULL, scheduled_for INTEGER NOT NULL, activity_time INTEGER NOT NULL,"
    "  activity_tag INTEGER NOT NULL, cause_time INTEGER NOT NULL, cause_tag INTEGER NOT NULL, made INTEGER "
    "NOT NULL,"
    "  turn INTEGER NOT NULL, cursor INTEGER, UNIQUE (cause_time, cause_tag, reason, feed))",
    "CREATE INDEX unfinished_broadcasts ON broadcasts (turn) WHERE cursor NOTNULL",
    "CREATE TABLE broadcast_skips (broadcast INTEGER, user TEXT, method TEXT, PRIMARY KEY (broadcast, user, "
    "method)) WITHOUT ROWID",

    /* Activities whose rows after the id `cursor` are still to be withdrawn. */
    "CREATE TABLE withdrawals (time INTEGER NOT NULL, tag INTEGER NOT NULL, cursor INTEGER NOT NULL,"
    "  forgets INTEGER NOT NULL)",
    NULL,
};

static void hand_over(struct query *query, notification_handler *found, void *context)
{
    while (query_next(query))
        found(context,
              &(struct notification){
                  query_int(query, 0),   query_int(query, 1),
                  query_int(query, 2),   query_int(query, 3),
                  query_int(query, 4),   query_int(query, 5),
                  query_int(query, 6),   query_int(query, 7),
                  query_int(query, 8),   query_int(query, 9) ?: query_int(query, 0),
                  query_int(query, 10),  query_is_null(query, 11) ? KEY_BOTTOM : query_key(query, 11),
                  query_int(query, 13),  query_text(query, 14),
                  query_text(query, 15), query_text(query, 16),
                  query_text(query, 17), query_text(query, 18),
                  query_text(query, 19), query_text(query, 20),
                  query_text(query, 21), query_slice(query, 22) });
}

struct notification *notification_copy(struct arena *arena, const struct notification *row)
{
    struct notification *copy = arena_new(arena, struct notification, 1);
    const char **texts[] = { &copy->user,    &copy->sender, &copy->key,    &copy->bundle,
                             &copy->revoked, &copy->reason, &copy->method, &copy->detail };

    *copy = *row;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = arena_text(arena, *texts[i]);
    copy->attributes = arena_slice(arena, row->attributes);
    return copy;
}

#define LIST_FROM(source, condition, id)                                                                     \
    "SELECT n.* FROM " source " WHERE " condition " AND " id " < ?16"                                        \
    " AND (?1 = 0 OR n.id = ?1) AND (?2 ISNULL OR user = ?2) AND (?3 ISNULL OR sender = ?3)"                 \
    " AND (?4 ISNULL OR reason = ?4) AND (?5 ISNULL OR method = ?5) AND (?6 ISNULL OR n.key = ?6)"           \
    " AND (?7 = 0 OR ?7 >> status & 1) AND (NOT ?8 OR (activity_time, activity_tag) = (?9, ?10))"            \
    " AND (?11 ISNULL OR NOT EXISTS (SELECT 1 FROM " SEARCHABLE(                                             \
        "?11") " AS wanted WHERE NOT EXISTS"                                                                 \
               "  (SELECT 1 FROM notification_attributes WHERE name = wanted.key AND value = text AND id = " \
               "n.id)))"                                                                                     \
               " AND scheduled_for BETWEEN ?12 AND ?13 AND (?14 = 0 OR sent_at >= ?14) AND (?15 = 0 OR "     \
               "sent_at <= ?15)"                                                                             \
               " ORDER BY " id " DESC LIMIT ?17"
#define LIST(index, condition) \
    LIST_FROM("notifications AS n INDEXED BY notifications_by_" index, condition, "n.id")

/* Goes by the filter that is likely to leave the fewest rows. */
static const char *list_query(const struct notification_filter *filter)
{
    if (filter->id != 0)
        return LIST_FROM("notifications AS n", "n.id = ?1", "n.id");
    if (filter->user != NULL)
        return LIST("user", "user = ?2");
    if (filter->key != NULL)
        return LIST("key", "n.key = ?6");
    if (!key_equal(filter->activity, KEY_BOTTOM))
        return LIST("activity", "activity_time = ?9 AND activity_tag = ?10");
    if (filter->attributes != NULL)
        return LIST_FROM("notification_attributes AS a CROSS JOIN notifications AS n ON n.id = a.id",
                         "(a.name, a.value) = (SELECT * FROM " SEARCHABLE("?11") ")", "a.id");
    if (filter->sender != NULL)
        return LIST("sender", "sender = ?3");
    if (filter->sent[0] != 0 || filter->sent[1] != 0)
        return LIST("sent", "sent_at BETWEEN ?14 AND iif(?15, ?15, ?13)");
    if (filter->scheduled[0] != 0 || filter->scheduled[1] != 0)
        return LIST("schedule", "1");
    if (__builtin_popcount(filter->statuses) == 1 &&
        (filter->statuses != 1U << STATUS_SENT || (filter->reason ?: filter->method) == NULL))
        return LIST("status", "status = (?7 > 1) + (?7 > 2) + (?7 > 4) + (?7 > 8)");
    if (filter->reason != NULL)
        return LIST("reason", "reason = ?4");
    return filter->method != NULL ? LIST("method", "method = ?5")
                                  : LIST_FROM("notifications AS n NOT INDEXED", "1", "n.id");
}

void notifications_list(struct db *db, const struct notification_filter *filter, int64_t limit,
                        notification_handler *found, void *context)
{
    scoped_query query = db_query(db, list_query(filter), DB_INT(filter->id), DB_TEXT(filter->user),
                                  DB_TEXT(filter->sender), DB_TEXT(filter->reason), DB_TEXT(filter->method),
                                  DB_TEXT(filter->key), DB_INT(filter->statuses),
                                  DB_INT(!key_equal(filter->activity, KEY_BOTTOM)), DB_KEY(filter->activity),
                                  DB_TEXT(filter->attributes), DB_INT(filter->scheduled[0] ?: INT64_MIN),
                                  DB_INT(filter->scheduled[1] ?: INT64_MAX), DB_INT(filter->sent[0]),
                                  DB_INT(filter->sent[1]), DB_INT(filter->below ?: INT64_MAX), DB_INT(limit));

    hand_over(&query, found, context);
}

void notifications_read_due(struct db *db, const char *method, bool bulk, int64_t now, int64_t limit,
                            notification_handler *found, void *context)
{
    scoped_query query = db_query(db,
                                  "SELECT * FROM notifications INDEXED BY notifications_by_due"
                                  " WHERE method = ? AND bulk = ? AND due <= ? ORDER BY due LIMIT ?",
                                  DB_TEXT(method), DB_INT(bulk), DB_INT(now), DB_INT(limit));

    hand_over(&query, found, context);
}

void notifications_read_bundle(struct db *db, const char *bundle, int64_t now, notification_handler *found,
                               void *context)
{
    scoped_query query =
        db_query(db, "SELECT * FROM notifications WHERE bundle = ? AND due <= ? ORDER BY due LIMIT ?",
                 DB_TEXT(bundle), DB_INT(now), DB_INT(BUNDLE_MAX));

    hand_over(&query, found, context);
}

#define NEXT_DUE(bulk)                                                             \
    "coalesce((SELECT min(due) FROM notifications INDEXED BY notifications_by_due" \
    " WHERE method = ?1 AND bulk = " bulk " AND due > ?2), ?3)"

int64_t notifications_next_due(struct db *db, const char *method, int64_t now)
{
    return db_integer(db, "SELECT min(" NEXT_DUE("0") ", " NEXT_DUE("1") ")", DB_TEXT(method), DB_INT(now),
                      DB_INT(DUE_CLAIMED));
}

char *notifications_next_method(struct db *db, const char *after)
{
    scoped_query query = db_query(db,
                                  "SELECT method FROM notifications INDEXED BY notifications_by_due"
                                  " WHERE due NOTNULL AND method > ? ORDER BY method",
                                  DB_TEXT(after));

    return query_next(&query) ? g_strdup(query_text(&query, 0)) : NULL;
}

/* The rows of one event are made one after another, so their ids are close. */
bool notification_find_bell_entry(struct db *db, const struct notification *row, struct key *key,
                                  int64_t *arrived)
{
    scoped_query query = db_query(
        db,
        "SELECT time, tag, arrived FROM (SELECT bell_time AS time, bell_tag AS tag FROM notifications"
        "  WHERE id BETWEEN ?1 AND ?1 + 16 AND coalesce(event, id) = ?1 UNION ALL SELECT ?2, ?3)"
        " CROSS JOIN entries USING (time, tag) WHERE feed = (SELECT id FROM feeds WHERE name = '" BELL_GROUP
        ":' || ?4)",
        DB_INT(row->event), DB_KEY(row->activity), DB_TEXT(row->user));

    if (!query_next(&query))
        return false;
    *key = query_key(&query, 0);
    *arrived = query_int(&query, 2);
    return true;
}
