/* One SQLite connection, used by one thread, with its prepared statements.
 *
 * Failure is sticky: after the first error every call does nothing and finds nothing, until db_recover. So
 * callers check once, at the end, and no statement can run on after SQLite has rolled back by itself. */
#pragma once

#include "base/error.h"
#include "base/key.h"
#include "base/table.h"
#include "base/text.h"

#include <sqlite3.h>

struct db {
    sqlite3 *connection;
    struct table statements; /* by the address of their SQL, which must be a literal */
    int64_t queries;
    struct error failure;
};

bool db_open(struct db *db, const char *path, bool writable, struct error *err);
void db_close(struct db *db);

static inline bool db_failed(const struct db *db)
{
    return db->failure.kind != ERROR_NONE;
}

/* Rolls back what is open and forgets the failure. */
void db_recover(struct db *db);

/* Several statements, not kept prepared. */
void db_script(struct db *db, const char *sql);

/* Bound text must outlive the query. A key fills two parameters. */
struct db_value {
    enum { VALUE_END, VALUE_INT, VALUE_TEXT, VALUE_KEY, VALUE_NO_KEY } type;
    union {
        int64_t integer;
        struct slice text;
        struct key key;
    };
};

#define DB_INT(value) ((struct db_value){ .type = VALUE_INT, .integer = (value) })
#define DB_SLICE(value) ((struct db_value){ .type = VALUE_TEXT, .text = (value) })
#define DB_TEXT(value) DB_SLICE(slice_of(value))
#define DB_KEY(value) ((struct db_value){ .type = VALUE_KEY, .key = (value) })
#define DB_NO_KEY ((struct db_value){ .type = VALUE_NO_KEY })
#define DB_VALUES(...) ((const struct db_value[]){ __VA_ARGS__ __VA_OPT__(, ){ .type = VALUE_END } })

struct query {
    struct db *db;
    sqlite3_stmt *statement;
};

struct query db_query_values(struct db *db, const char *sql, const struct db_value *values);
int64_t db_run_values(struct db *db, const char *sql, const struct db_value *values);
int64_t db_integer_values(struct db *db, const char *sql, const struct db_value *values);

/* Declare the result as a scoped_query: a statement left un-reset pins an old snapshot. */
#define db_query(db, sql, ...) db_query_values((db), (sql), DB_VALUES(__VA_ARGS__))
#define scoped_query __attribute__((cleanup(query_end))) struct query

/* The number of rows changed. */
#define db_run(db, sql, ...) db_run_values((db), (sql), DB_VALUES(__VA_ARGS__))

/* The first column of the first row, or 0. */
#define db_integer(db, sql, ...) db_integer_values((db), (sql), DB_VALUES(__VA_ARGS__))

bool query_next(struct query *query);
void query_end(struct query *query);

bool query_is_null(const struct query *query, int column);
int64_t query_int(const struct query *query, int column);

/* Terminated, valid until the next row, and NULL for SQL's null. */
struct slice query_slice(const struct query *query, int column);
const char *query_text(const struct query *query, int column);

/* Reads two columns. */
struct key query_key(const struct query *query, int column);

/* Keys as one parameter, for `json_each(?) AS wanted`, whose rowid is then a key's index. */
GString *db_wanted_keys(const struct key *keys, size_t count);
#define IS_WANTED_KEY "time = CAST(wanted.key AS INTEGER) AND tag = wanted.value"
