#include "store/db.h"

#include "base/log.h"
#include "store/blanking.h"

#define BUSY_TIMEOUT_MS 2000

static void note_failure(struct db *db)
{
    if (db_failed(db))
        return;
    fail(&db->failure, ERROR_UNAVAILABLE, "the store failed: %s", sqlite3_errmsg(db->connection));
    log_line(LOG_ERROR, "%s (code %d)", db->failure.detail, sqlite3_extended_errcode(db->connection));
}

bool db_open(struct db *db, const char *path, bool writable, struct error *err)
{
    int mode = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;

    *db = (struct db){ 0 };
    if (sqlite3_open_v2(path, &db->connection, mode | SQLITE_OPEN_NOMUTEX,
                        writable ? blanking_vfs() : NULL) != SQLITE_OK)
        return fail(err, ERROR_UNAVAILABLE, "cannot open %s: %s", path, sqlite3_errmsg(db->connection));
    sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);
    return true;
}

void db_close(struct db *db)
{
    for (size_t i = 0; i < db->statements.capacity; i++)
        sqlite3_finalize(db->statements.slots[i].item);
    table_clear(&db->statements);
    sqlite3_close(g_steal_pointer(&db->connection));
}

void db_recover(struct db *db)
{
    if (!sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    db->failure.kind = ERROR_NONE;
}

void db_script(struct db *db, const char *sql)
{
    if (!db_failed(db) && sqlite3_exec(db->connection, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(db);
}

static sqlite3_stmt *prepared(struct db *db, const char *sql)
{
    sqlite3_stmt *statement = table_find(&db->statements, (uintptr_t)sql, NULL, NULL);

    if (statement != NULL)
        return statement;
    if (sqlite3_prepare_v3(db->connection, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK)
        note_failure(db);
    else
        table_add(&db->statements, (uintptr_t)sql, statement);
    return statement;
}

struct query db_query_values(struct db *db, const char *sql, const struct db_value *values)
{
    sqlite3_stmt *statement = db_failed(db) ? NULL : prepared(db, sql);
    int bound = 0;

    if (statement == NULL)
        return (struct query){ db, NULL };
    for (; values->type != VALUE_END; values++) {
        if (values->type == VALUE_TEXT) {
            sqlite3_bind_text(statement, ++bound, values->text.bytes, (int)values->text.length,
                              SQLITE_STATIC);
        } else if (values->type == VALUE_KEY) {
            sqlite3_bind_int64(statement, ++bound, values->key.time);
            sqlite3_bind_int64(statement, ++bound, values->key.tag);
        } else if (values->type == VALUE_NO_KEY) {
            sqlite3_bind_null(statement, ++bound);
            sqlite3_bind_null(statement, ++bound);
        } else {
            sqlite3_bind_int64(statement, ++bound, values->integer);
        }
    }
    g_assert(bound == sqlite3_bind_parameter_count(statement));
    db->queries++;
    return (struct query){ db, statement };
}

bool query_next(struct query *query)
{
    if (query->statement == NULL || db_failed(query->db))
        return false;
    int status = sqlite3_step(query->statement);
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        note_failure(query->db);
    query_end(query);
    return false;
}

void query_end(struct query *query)
{
    sqlite3_reset(g_steal_pointer(&query->statement));
}

int64_t db_run_values(struct db *db, const char *sql, const struct db_value *values)
{
    scoped_query query = db_query_values(db, sql, values);

    query_next(&query);
    return db_failed(db) ? 0 : sqlite3_changes64(db->connection);
}

int64_t db_integer_values(struct db *db, const char *sql, const struct db_value *values)
{
    scoped_query query = db_query_values(db, sql, values);

    return query_next(&query) ? query_int(&query, 0) : 0;
}

bool query_is_null(const struct query *query, int column)
{
    return sqlite3_column_type(query->statement, column) == SQLITE_NULL;
}

int64_t query_int(const struct query *query, int column)
{
    return sqlite3_column_int64(query->statement, column);
}

const char *query_text(const struct query *query, int column)
{
    return (const char *)sqlite3_column_text(query->statement, column);
}

struct slice query_slice(const struct query *query, int column)
{
    const char *text = query_text(query, column);

    return (struct slice){ text, sqlite3_column_bytes(query->statement, column) };
}

struct key query_key(const struct query *query, int column)
{
    return (struct key){ query_int(query, column), query_int(query, column + 1) };
}

/* An object whose names are the times and whose values are the tags; json_each keeps repeated names. */
GString *db_wanted_keys(const struct key *keys, size_t count)
{
    GString *wanted = g_string_new("{");

    for (size_t i = 0; i < count; i++) {
        append_text(wanted, i > 0 ? ",\"" : "\"");
        append_integer(wanted, keys[i].time);
        append_text(wanted, "\":");
        append_integer(wanted, keys[i].tag);
    }
    append_text(wanted, "}");
    return wanted;
}
