#include "store/entries.h"

#include "store/notifications.h"
#include "store/quotas.h"

struct names names_copy(struct arena *arena, struct names names)
{
    struct names copy = { arena_new(arena, const char *, names.count), names.count };

    for (size_t i = 0; i < names.count; i++)
        copy.items[i] = arena_text(arena, names.items[i]);
    return copy;
}

/* Up to this many backdated entries are sorted, rather than picked out from among all that a feed has. */
#define LATE_SORTED_MAX 500

#define ENTRIES_FROM(source, condition)                                                                     \
    "SELECT time, tag, arrived, reaches FROM " source " WHERE feed = ? AND (time, tag) <= (?, ?)" condition \
    " ORDER BY time DESC, tag DESC"

static size_t collect_entries(struct query *query, size_t limit, struct entry_row *rows)
{
    size_t count = 0;

    while (count < limit && query_next(query))
        rows[count++] = (struct entry_row){ query_key(query, 0), query_int(query, 2), query_int(query, 3) };
    return count;
}

size_t entries_read(struct db *db, int64_t feed, struct key from, size_t limit, struct entry_row *rows)
{
    scoped_query query = db_query(db, ENTRIES_FROM("entries", ""), DB_INT(feed), DB_KEY(from));

    return collect_entries(&query, limit, rows);
}

#define LATE_ENTRIES_BY(index) ENTRIES_FROM("entries INDEXED BY " index, " AND late AND arrived >= ?")

size_t entries_read_late(struct db *db, int64_t feed, int64_t since, struct key from, size_t limit,
                         struct entry_row *rows)
{
    bool many = db_integer(db,
                           "SELECT 1 FROM entries INDEXED BY late_arrivals"
                           " WHERE feed = ? AND late AND arrived >= ? LIMIT 1 OFFSET ?",
                           DB_INT(feed), DB_INT(since), DB_INT(LATE_SORTED_MAX));
    scoped_query query =
        db_query(db, many ? LATE_ENTRIES_BY("late_entries") : LATE_ENTRIES_BY("late_arrivals"), DB_INT(feed),
                 DB_KEY(from), DB_INT(since));

    return collect_entries(&query, limit, rows);
}

struct key entries_nth_newest(struct db *db, int64_t feed, int64_t n)
{
    scoped_query query = db_query(db,
                                  "SELECT time, tag FROM entries WHERE feed = ? AND reaches"
                                  " ORDER BY time DESC, tag DESC LIMIT 1 OFFSET ?",
                                  DB_INT(feed), DB_INT(n - 1));

    return query_next(&query) ? query_key(&query, 0) : KEY_BOTTOM;
}

GArray *tombstones_read(struct db *db, int64_t feed)
{
    scoped_query query =
        db_query(db, "SELECT time, tag FROM tombstones WHERE feed = ? ORDER BY 1, 2", DB_INT(feed));
    GArray *keys = NULL;

    while (query_next(&query)) {
        struct key key = query_key(&query, 0);

        if (keys == NULL)
            keys = g_array_new(FALSE, FALSE, sizeof key);
        g_array_append_val(keys, key);
    }
    return keys;
}

struct home *homes_read(struct db *db, struct key key, struct arena *arena, size_t *count)
{
    g_autoptr(GArray) homes = g_array_sized_new(FALSE, FALSE, sizeof(struct home), 1);
    scoped_query query = db_query(db,
                                  "SELECT name, min(kind) FROM routes JOIN feeds ON feeds.id = feed"
                                  " WHERE time = ? AND tag = ? AND kind <= ? GROUP BY name ORDER BY name",
                                  DB_KEY(key), DB_INT(ROUTE_QUIET));

    while (query_next(&query)) {
        struct home home = { arena_text(arena, query_text(&query, 0)), query_int(&query, 1) == ROUTE_QUIET };

        g_array_append_val(homes, home);
    }
    *count = homes->len;
    return (struct home *)arena_bytes(arena, homes->data, homes->len * sizeof(struct home));
}

static struct names collect_names(struct query *query, struct arena *arena)
{
    g_autoptr(GPtrArray) found = g_ptr_array_sized_new(1);

    while (query_next(query))
        g_ptr_array_add(found, arena_text(arena, query_text(query, 0)));
    return (struct names){
        (const char **)arena_bytes(arena, (char *)found->pdata, found->len * sizeof(char *)), found->len
    };
}

struct names targets_read(struct db *db, struct key key, const char *home, struct arena *arena)
{
    scoped_query query =
        db_query(db,
                 "SELECT name FROM routes JOIN feeds ON feeds.id = feed WHERE time = ? AND tag = ?"
                 " AND kind = ? AND home = (SELECT id FROM feeds WHERE name = ?)",
                 DB_KEY(key), DB_INT(ROUTE_TO), DB_TEXT(home));

    return collect_names(&query, arena);
}

struct names script_targets_read(struct db *db, struct key key, struct arena *arena)
{
    scoped_query query = db_query(
        db, "SELECT name FROM routes JOIN feeds ON feeds.id = feed WHERE time = ? AND tag = ? AND kind = ?",
        DB_KEY(key), DB_INT(ROUTE_SCRIPT));

    return collect_names(&query, arena);
}

/* Whether a window of the feed `source` admits the entry. */
#define ADMITS(source)                                                                             \
    "source = " source " AND target = feed AND (arrived >= opened OR (time, tag) >= (floor_time, " \
    "floor_tag))"
#define FOLLOWED_BY(source)                                     \
    "reaches AND (EXISTS (SELECT 1 FROM follows WHERE " ADMITS( \
        source) ") OR"                                          \
                " EXISTS (SELECT 1 FROM closed_windows WHERE " ADMITS(source) " AND arrived < closed))"
#define ENTRIES_OF_ACTIVITY "routes CROSS JOIN entries USING (feed, time, tag) WHERE time = ?1 AND tag = ?2"

struct names *holders_read(struct db *db, const struct key *keys, size_t count, const char *followers,
                           struct arena *arena)
{
    g_autoptr(GString) wanted = db_wanted_keys(keys, count);
    scoped_query query =
        db_query(db,
                 "SELECT wanted.rowid, name FROM json_each(?1) AS wanted CROSS JOIN routes ON " IS_WANTED_KEY
                 " CROSS JOIN feeds ON feeds.id = feed UNION ALL"
                 " SELECT wanted.rowid, name FROM json_each(?2) AS own CROSS JOIN feeds ON name = own.value"
                 " CROSS JOIN json_each(?1) AS wanted WHERE EXISTS (SELECT 1 FROM routes CROSS JOIN entries"
                 " USING (feed, time, tag) WHERE " IS_WANTED_KEY " AND " FOLLOWED_BY("feeds.id") ")",
                 DB_TEXT(wanted->str), DB_TEXT(followers));
    struct names *holders = arena_new(arena, struct names, count);

    while (query_next(&query)) {
        struct names *names = &holders[query_int(&query, 0)];

        /* The array is full whenever its count is 0 or a power of two. */
        if ((names->count & (names->count - 1)) == 0) {
            const char **grown = arena_new(arena, const char *, MAX(names->count * 2, 1));

            for (size_t i = 0; i < names->count; i++)
                grown[i] = names->items[i];
            names->items = grown;
        }
        names->items[names->count++] = arena_text(arena, query_text(&query, 1));
    }
    return holders;
}

void entries_of_activity_read(struct db *db, struct key key,
                              void (*found)(void *context, const char *feed, struct standing state),
                              void *context)
{
    scoped_query query = db_query(
        db, "SELECT (SELECT name FROM feeds WHERE id = feed), reaches, arrived FROM " ENTRIES_OF_ACTIVITY,
        DB_KEY(key));

    while (query_next(&query))
        found(context, query_text(&query, 0),
              (struct standing){ true, query_int(&query, 1), query_int(&query, 2) });
}

bool routes_exist(struct db *db, struct key key)
{
    return db_integer(db, "SELECT 1 FROM routes WHERE time = ? AND tag = ?", DB_KEY(key));
}

static struct change_event *entry_event(struct txn *txn, const struct feed_row *feed, struct key key)
{
    struct change_event *event = change_add_event(txn->change, EVENT_ENTRY, feed->name);

    event->key = key;
    return event;
}

/* An entry that starts to reach followers arrives, for them, now. */
static void place_entry(struct txn *txn, struct feed_row *feed, struct key key, bool reaches)
{
    bool late = !key_less(feed->newest, key);
    bool existed =
        db_run(txn->db, "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, ?)", DB_INT(feed->id),
               DB_KEY(key), DB_INT(txn->change->number), DB_INT(reaches), DB_INT(late)) == 0;

    if (existed && (!reaches || db_run(txn->db,
                                       "UPDATE entries SET arrived = ?, reaches = 1, late = 1"
                                       " WHERE feed = ? AND time = ? AND tag = ? AND NOT reaches",
                                       DB_INT(txn->change->number), DB_INT(feed->id), DB_KEY(key)) == 0))
        return;
    if (late)
        feed->last_late = txn->change->number;
    else
        feed->newest = key;
    feed->entries_changed = true;

    struct change_event *event = entry_event(txn, feed, key);
    event->entry.present = true;
    event->entry.reaches = reaches;
    event->entry.late = late;
    event->entry.arrived = txn->change->number;
    event->entry.was.present = existed;
    if (!existed)
        notifications_note_entry(txn, feed->name, key);
}

static void delete_entry(struct txn *txn, const struct feed_row *feed, struct key key)
{
    scoped_query deleted = db_query(
        txn->db, "DELETE FROM entries WHERE feed = ? AND time = ? AND tag = ? RETURNING reaches, arrived",
        DB_INT(feed->id), DB_KEY(key));

    while (query_next(&deleted))
        entry_event(txn, feed, key)->entry.was =
            (struct standing){ true, query_int(&deleted, 0), query_int(&deleted, 1) };
}

/* Brings an entry in line with the routes that are left. */
static void settle_entry(struct txn *txn, const struct feed_row *feed, struct key key)
{
    enum {
        NO_ROUTE,
        ONLY_QUIET
    } left =
        db_integer(txn->db, "SELECT max(1 + (kind != ?)) FROM routes WHERE time = ? AND tag = ? AND feed = ?",
                   DB_INT(ROUTE_QUIET), DB_KEY(key), DB_INT(feed->id));

    if (left == NO_ROUTE)
        delete_entry(txn, feed, key);
    if (left != ONLY_QUIET)
        return;
    int64_t arrived = db_integer(txn->db,
                                 "UPDATE entries SET reaches = 0 WHERE feed = ? AND time = ? AND tag = ? AND "
                                 "reaches RETURNING arrived",
                                 DB_INT(feed->id), DB_KEY(key));
    if (arrived != 0) {
        struct change_event *event = entry_event(txn, feed, key);

        event->entry.present = true;
        event->entry.arrived = arrived;
        event->entry.was = (struct standing){ true, true, arrived };
    }
}

void routes_add(struct txn *txn, struct key key, const char *home, enum route_kind kind, struct names feeds)
{
    for (size_t i = 0; i < feeds.count; i++) {
        int64_t home_id = txn_feed(txn, home, true)->id;
        struct feed_row *feed = txn_feed(txn, feeds.items[i], true);

        if (db_run(txn->db, "INSERT OR IGNORE INTO routes VALUES (?, ?, ?, ?, ?)", DB_KEY(key),
                   DB_INT(feed->id), DB_INT(home_id), DB_INT(kind)) > 0)
            place_entry(txn, feed, key, kind != ROUTE_QUIET);
    }
}

#define DELETE_FROM(routes, condition)                              \
    "DELETE FROM " routes " WHERE time = ?1 AND tag = ?2" condition \
    " RETURNING (SELECT name FROM feeds WHERE id = feed)"
#define DELETE_ROUTES(condition) DELETE_FROM("routes", condition)
#define DELETE_ONWARD_ROUTES(condition) \
    DELETE_FROM("routes INDEXED BY onward_routes", " AND kind > 1" condition)
#define NOT_KEPT " AND kind = ? AND feed NOT IN (SELECT value FROM json_each(?))"

/* SQLite makes all of a statement's changes before it returns the first row, so settling sees them. */
static void settle_deleted(struct txn *txn, struct key key, struct query *deleted)
{
    while (query_next(deleted))
        settle_entry(txn, txn_feed(txn, query_text(deleted, 0), true), key);
}

void routes_prune(struct txn *txn, struct key key, const char *home, enum route_kind kind, struct names kept)
{
    int64_t home_id = txn_feed(txn, home, true)->id;
    g_autoptr(GString) ids = g_string_new("[0");

    for (size_t i = 0; i < kept.count; i++) {
        append_text(ids, ",");
        append_integer(ids, txn_feed(txn, kept.items[i], true)->id);
    }
    append_text(ids, "]");
    scoped_query deleted = db_query(txn->db,
                                    kind > ROUTE_QUIET ? DELETE_ONWARD_ROUTES(" AND home = ?" NOT_KEPT)
                                                       : DELETE_ROUTES(" AND feed = ?" NOT_KEPT),
                                    DB_KEY(key), DB_INT(home_id), DB_INT(kind), DB_TEXT(ids->str));
    settle_deleted(txn, key, &deleted);
}

bool routes_start_at(struct txn *txn, struct key key, const char *home)
{
    const struct feed_row *feed = txn_feed(txn, home, false);

    return feed != NULL &&
           db_integer(txn->db, "SELECT 1 FROM routes WHERE time = ? AND tag = ? AND feed = ? AND kind = ?",
                      DB_KEY(key), DB_INT(feed->id), DB_INT(ROUTE_ADDED));
}

/* Whether the activity at (`time`, `tag`) comes to the feed ?3 from its own feed ?4 or through a window. An
 * activity may be in thousands of feeds, so the cheap tests come first. */
#define COMES_THROUGH_A_SOURCE(time, tag)                                                                \
    "(EXISTS (SELECT 1 FROM routes WHERE time = " time " AND tag = " tag " AND feed = ?4) OR"            \
    " ((EXISTS (SELECT 1 FROM follows WHERE source = ?3) OR EXISTS (SELECT 1 FROM closed_windows WHERE " \
    "source = ?3))"                                                                                      \
    " AND EXISTS (SELECT 1 FROM routes CROSS JOIN entries USING (feed, time, tag)"                       \
    " WHERE time = " time " AND tag = " tag " AND kind != 1 AND " FOLLOWED_BY("?3") ")))"

static bool comes_through_a_source(struct txn *txn, struct key key, int64_t feed, int64_t own)
{
    return db_integer(txn->db, "SELECT 1 WHERE " COMES_THROUGH_A_SOURCE("?1", "?2"), DB_KEY(key),
                      DB_INT(feed), DB_INT(own));
}

static void bury(struct txn *txn, struct feed_row *feed, struct key key)
{
    if (db_run(txn->db, "INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", DB_INT(feed->id), DB_KEY(key)) ==
        0)
        return;
    feed->sources_changed = true;
    change_add_event(txn->change, EVENT_BURIAL, feed->name)->key = key;
}

bool routes_remove(struct txn *txn, struct key key, const char *feed, const char *own)
{
    const struct feed_row *own_row = own != NULL ? txn_feed(txn, own, false) : NULL;
    struct feed_row *row = txn_feed(txn, feed, own_row != NULL);

    if (row == NULL)
        return true;
    scoped_query here = db_query(txn->db, DELETE_ROUTES(" AND feed = ?"), DB_KEY(key), DB_INT(row->id));
    settle_deleted(txn, key, &here);
    scoped_query onward =
        db_query(txn->db, DELETE_ONWARD_ROUTES(" AND home = ?"), DB_KEY(key), DB_INT(row->id));
    settle_deleted(txn, key, &onward);
    if (!routes_exist(txn->db, key)) {
        caps_release(txn, key);
        notifications_withdraw(txn, key);
        return false;
    }
    if (comes_through_a_source(txn, key, row->id, own_row != NULL ? own_row->id : 0))
        bury(txn, row, key);
    return true;
}

void routes_remove_named(struct txn *txn, const char *foreign_id, const char *feed, const char *own)
{
    /* Activities of any number of other feeds may share the foreign id. An id of 0 matches no route. */
    int64_t feed_id = feed_row_find(txn->db, feed).id;
    int64_t own_id = own != NULL ? feed_row_find(txn->db, own).id : 0;
    scoped_query matches =
        db_query(txn->db,
                 "SELECT time, tag FROM activities AS named WHERE foreign_id = ?1 AND"
                 " (EXISTS (SELECT 1 FROM routes WHERE time = named.time AND tag = named.tag AND feed = ?2) "
                 "OR " COMES_THROUGH_A_SOURCE("named.time", "named.tag") ")",
                 DB_TEXT(foreign_id), DB_INT(feed_id), DB_INT(feed_id), DB_INT(own_id));

    while (query_next(&matches))
        routes_remove(txn, query_key(&matches, 0), feed, own);
}

void routes_clear(struct txn *txn, struct key key)
{
    scoped_query deleted = db_query(txn->db, DELETE_ROUTES(""), DB_KEY(key));

    settle_deleted(txn, key, &deleted);
    caps_release(txn, key);
    notifications_withdraw(txn, key);
}
