#include "store/activities.h"

#include "base/json.h"

#define RECORD_COLUMNS "time, tag, version, author, body, private, computed"

static struct record record_read(const struct query *query)
{
    return (struct record){ .key = query_key(query, 0),
                            .version = query_int(query, 2),
                            .author = query_text(query, 3),
                            .body = query_slice(query, 4),
                            .private_values = query_slice(query, 5),
                            .computed = query_slice(query, 6) };
}

void records_read(struct db *db, const struct key *keys, size_t count,
                  void (*found)(void *context, size_t index, const struct record *record), void *context)
{
    g_autoptr(GString) wanted = db_wanted_keys(keys, count);
    scoped_query query =
        db_query(db,
                 "SELECT " RECORD_COLUMNS ", wanted.rowid FROM json_each(?) AS wanted CROSS JOIN"
                 " activities ON " IS_WANTED_KEY,
                 DB_TEXT(wanted->str));
    while (query_next(&query)) {
        struct record record = record_read(&query);

        found(context, query_int(&query, 7), &record);
    }
}

size_t keys_read_by_foreign_id(struct db *db, const char *foreign_id, size_t limit, struct key *keys)
{
    scoped_query query =
        db_query(db, "SELECT time, tag FROM activities WHERE foreign_id = ? ORDER BY time DESC, tag DESC",
                 DB_TEXT(foreign_id));
    size_t count = 0;

    while (count < limit && query_next(&query))
        keys[count++] = query_key(&query, 0);
    return count;
}

void records_read_newest(struct db *db, size_t limit,
                         void (*found)(void *context, size_t index, const struct record *record),
                         void *context)
{
    scoped_query query =
        db_query(db, "SELECT " RECORD_COLUMNS " FROM activities ORDER BY time DESC, tag DESC");

    for (size_t i = 0; i < limit && query_next(&query); i++) {
        struct record record = record_read(&query);

        found(context, i, &record);
    }
}

struct put_op {
    struct op op;
    struct record record;
    const char *foreign_id;
    bool own_only;
};

static struct change_event *activity_event(struct txn *txn, struct key key)
{
    struct change_event *event = change_add_event(txn->change, EVENT_ACTIVITY, NULL);

    event->key = key;
    return event;
}

bool activity_create(struct txn *txn, struct record *record, const char *foreign_id)
{
    record->version = txn->change->number;
    if (db_run(txn->db, "INSERT OR IGNORE INTO activities VALUES (?, ?, ?, ?, ?, ?, NULL, ?)",
               DB_KEY(record->key), DB_INT(record->version), DB_TEXT(record->author), DB_TEXT(foreign_id),
               DB_SLICE(record->body), DB_SLICE(record->private_values)) == 0)
        return false;
    activity_event(txn, record->key)->created = record;
    return true;
}

static bool apply_put(struct txn *txn, struct op *op, struct error *err)
{
    struct put_op *put = (struct put_op *)op;
    struct record *record = &put->record;
    int64_t expected = record->version;

    record->version = txn->change->number;
    txn->created = KEY_BOTTOM;
    if ((expected == 0 || expected == VERSION_ABSENT) && activity_create(txn, record, put->foreign_id)) {
        txn->created = record->key;
        return true;
    }
    if (put->own_only && db_integer(txn->db, "SELECT author != ? FROM activities WHERE time = ? AND tag = ?",
                                    DB_TEXT(record->author), DB_KEY(record->key)))
        return fail(err, ERROR_NOT_ALLOWED, "this foreign_id and time name another author's activity");
    if (db_run(txn->db,
               "UPDATE activities SET version = ?, author = ?, body = ?, private = ?"
               " WHERE time = ? AND tag = ? AND ? IN (0, version)",
               DB_INT(record->version), DB_TEXT(record->author), DB_SLICE(record->body),
               DB_SLICE(record->private_values), DB_KEY(record->key), DB_INT(expected)) == 0)
        return fail(err, ERROR_CONFLICT, "the activity changed while it was being edited");
    activity_event(txn, record->key);
    return true;
}

void change_put_activity(struct change *change, const struct record *record, const char *foreign_id,
                         bool own_only)
{
    struct put_op *put = change_add_op(change, sizeof *put, apply_put);

    put->record = *record_copy(&change->arena, record);
    put->foreign_id = arena_slice(&change->arena, slice_of(foreign_id)).bytes;
    put->own_only = own_only;
    put->op.never_refuses = !own_only && record->version == 0;
}

struct route_op {
    struct op op;
    struct key key;
    const char *home;
    enum route_kind kind;
    struct names feeds;
};

static bool apply_place(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    struct route_op *route = (struct route_op *)op;

    routes_add(txn, route->key, route->home, route->kind, (struct names){ &route->home, 1 });
    return true;
}

static bool apply_route(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct route_op *route = (struct route_op *)op;
    /* The usual case, a new activity, has its home and no older routes. */
    bool created = key_equal(route->key, txn->created);

    if (!created && !routes_start_at(txn, route->key, route->home))
        return true;
    routes_add(txn, route->key, route->home, route->kind, route->feeds);
    if (!created)
        routes_prune(txn, route->key, route->home, route->kind, route->feeds);
    return true;
}

void change_place(struct change *change, struct key key, const char *home, enum route_kind kind)
{
    struct route_op *route = change_add_op(change, sizeof *route, apply_place);

    route->op.never_refuses = true;
    *route = (struct route_op){ route->op, key, arena_text(&change->arena, home), kind, { 0 } };
}

void change_route(struct change *change, struct key key, const char *home, enum route_kind kind,
                  struct names feeds)
{
    struct route_op *route = change_add_op(change, sizeof *route, apply_route);

    route->op.never_refuses = true;
    *route = (struct route_op){ route->op, key, arena_text(&change->arena, home), kind,
                                names_copy(&change->arena, feeds) };
}

struct remove_op {
    struct op op;
    struct key key;
    const char *foreign_id;
    const char *feed;
    const char *own;
};

static bool apply_remove(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct remove_op *removal = (struct remove_op *)op;

    if (removal->foreign_id != NULL)
        routes_remove_named(txn, removal->foreign_id, removal->feed, removal->own);
    else
        routes_remove(txn, removal->key, removal->feed, removal->own);
    return true;
}

void change_remove(struct change *change, struct key key, const char *foreign_id, const char *feed,
                   const char *own)
{
    struct remove_op *removal = change_add_op(change, sizeof *removal, apply_remove);

    removal->key = key;
    removal->foreign_id = arena_text(&change->arena, foreign_id);
    removal->feed = arena_text(&change->arena, feed);
    removal->own = arena_text(&change->arena, own);
}

void activity_erase(struct txn *txn, struct key key)
{
    routes_clear(txn, key);
    scoped_query deleted = db_query(
        txn->db, "DELETE FROM activities WHERE time = ? AND tag = ? RETURNING " RECORD_COLUMNS, DB_KEY(key));
    while (query_next(&deleted)) {
        struct record record = record_read(&deleted);

        activity_event(txn, key)->erased = record_copy(&txn->change->arena, &record);
    }
}

struct computed_op {
    struct op op;
    struct key key;
    struct slice values;
};

static json_t *read_computed(struct db *db, struct key key)
{
    scoped_query query = db_query(
        db, "SELECT coalesce(computed, '{}') FROM activities WHERE time = ? AND tag = ?", DB_KEY(key));

    return query_next(&query) ? json_read_own(query_slice(&query, 0)) : NULL;
}

static bool apply_computed(struct txn *txn, struct op *op, G_GNUC_UNUSED struct error *err)
{
    const struct computed_op *keep = (struct computed_op *)op;
    json_auto_t *stored = read_computed(txn->db, keep->key);
    json_auto_t *offered = json_read_own(keep->values);
    g_autoptr(GString) text = g_string_new(NULL);

    if (stored == NULL)
        return true;
    json_object_update_missing(stored, offered);
    json_write(text, stored);
    db_run(txn->db, "UPDATE activities SET computed = ? WHERE time = ? AND tag = ?", DB_TEXT(text->str),
           DB_KEY(keep->key));
    activity_event(txn, keep->key);
    return true;
}

void change_keep_computed(struct change *change, struct key key, struct slice values)
{
    struct computed_op *keep = change_add_op(change, sizeof *keep, apply_computed);

    keep->key = key;
    keep->values = arena_slice(&change->arena, values);
}
