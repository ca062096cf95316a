#include "store/schema.h"

#define APPLICATION_ID 0x66727368 /* "frsh" */
#define FORMAT_VERSION 1

/* A key is two columns, (time, tag). `arrived`, `opened`, `closed` and `version` are change numbers. */
static const char *const feed_tables[] = {
    /* `clock` is the latest time stamped, so that a restart never stamps an earlier one. */
    "CREATE TABLE meta (change INTEGER NOT NULL, clock INTEGER NOT NULL, id_key TEXT NOT NULL)",
    "INSERT INTO meta VALUES (0, 0, hex(randomblob(16)))",

    /* `newest` is the highest key that the feed ever held. Dense, so a cold merge skips quiet sources. */
    "CREATE TABLE feeds (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, followers INTEGER NOT NULL,"
    "  following INTEGER NOT NULL, newest_time INTEGER NOT NULL, newest_tag INTEGER NOT NULL,"
    "  last_late INTEGER NOT NULL)",

    "CREATE TABLE activities (time INTEGER NOT NULL, tag INTEGER NOT NULL, version INTEGER NOT NULL,"
    "  author TEXT NOT NULL, foreign_id TEXT, body TEXT NOT NULL, computed TEXT, private TEXT)",
    "CREATE UNIQUE INDEX activities_by_key ON activities (time, tag)",
    "CREATE INDEX activities_by_foreign_id ON activities (foreign_id, time, tag) WHERE foreign_id NOTNULL",

    /* Why an activity is in `feed`: an add to `home` put it there. An entry stays while it has a route. */
    "CREATE TABLE routes (time INTEGER, tag INTEGER, feed INTEGER, home INTEGER, kind INTEGER,"
    "  PRIMARY KEY (time, tag, feed, home, kind)) WITHOUT ROWID",
    /* Those of `to` and of scripts. The other kinds end where they start, so the primary key finds them. */
    "CREATE INDEX onward_routes ON routes (time, tag, home) WHERE kind > 1",

    /* A late entry was not the newest when it arrived. Only those can be admitted below a window's floor. */
    "CREATE TABLE entries (feed INTEGER, time INTEGER, tag INTEGER, arrived INTEGER NOT NULL,"
    "  reaches INTEGER NOT NULL, late INTEGER NOT NULL, PRIMARY KEY (feed, time, tag)) WITHOUT ROWID",
    "CREATE INDEX late_entries ON entries (feed, time, tag, arrived, reaches, late) WHERE late",
    "CREATE INDEX late_arrivals ON entries (feed, arrived, reaches, late) WHERE late",

    "CREATE TABLE tombstones (feed INTEGER, time INTEGER, tag INTEGER, PRIMARY KEY (feed, time, tag))"
    "  WITHOUT ROWID",

    "CREATE TABLE follows (source INTEGER, target INTEGER, created_at INTEGER NOT NULL,"
    "  opened INTEGER NOT NULL, floor_time INTEGER, floor_tag INTEGER, data TEXT,"
    "  PRIMARY KEY (source, target)) WITHOUT ROWID",
    "CREATE INDEX follows_by_target ON follows (target, created_at)",

    /* Follows ended with keep_history. `ceiling` is the target's newest key at the close. */
    "CREATE TABLE closed_windows (source INTEGER, target INTEGER, opened INTEGER, floor_time INTEGER,"
    "  floor_tag INTEGER, closed INTEGER NOT NULL, ceiling_time INTEGER NOT NULL, ceiling_tag INTEGER NOT "
    "NULL,"
    "  data TEXT, PRIMARY KEY (source, target, opened)) WITHOUT ROWID",
    "CREATE INDEX closed_windows_by_target ON closed_windows (target)",

    "CREATE TABLE follow_requests (source INTEGER, target INTEGER, created_at INTEGER NOT NULL,"
    "  history INTEGER NOT NULL, cap INTEGER NOT NULL, data TEXT, PRIMARY KEY (source, target)) WITHOUT "
    "ROWID",
    "CREATE INDEX follow_requests_by_target ON follow_requests (target, created_at)",

    "CREATE TABLE relations (user TEXT, kind INTEGER, target TEXT, created_at INTEGER NOT NULL,"
    "  PRIMARY KEY (user, kind, target)) WITHOUT ROWID",
    "CREATE INDEX relations_by_target ON relations (target, kind)",

    "CREATE TABLE rate_uses (key TEXT, period INTEGER, ordinal INTEGER, expires INTEGER NOT NULL,"
    "  PRIMARY KEY (key, period, ordinal)) WITHOUT ROWID",
    "CREATE INDEX rate_uses_by_expiry ON rate_uses (expires)",
    "CREATE TABLE caps (key TEXT PRIMARY KEY, used INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE cap_uses (time INTEGER, tag INTEGER, key TEXT, PRIMARY KEY (time, tag, key)) WITHOUT ROWID",
    NULL,
};

/* Beside the code that uses them. Each list ends with NULL. */
extern const char *const document_tables[];
extern const char *const reaction_tables[];
extern const char *const mark_tables[];
extern const char *const notification_tables[];
extern const char *const recipient_tables[];
extern const char *const receipt_tables[];
extern const char *const erasure_tables[];

static void create_tables(struct db *db)
{
    const char *const *const lists[] = { feed_tables,         document_tables, reaction_tables,
                                         mark_tables,         receipt_tables,  erasure_tables,
                                         notification_tables, recipient_tables };

    db_script(db, "BEGIN IMMEDIATE");
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const char *const *sql = lists[i]; *sql != NULL; sql++)
            db_script(db, *sql);
    db_script(db, "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID));
    db_script(db, "PRAGMA user_version = " G_STRINGIFY(FORMAT_VERSION));
    db_script(db, "COMMIT");
}

bool schema_prepare(struct db *db, const char *path, struct error *err)
{
    bool empty = db_integer(db, "SELECT count(*) FROM sqlite_schema") == 0;
    int64_t version = db_integer(db, "PRAGMA user_version");

    if (!empty && db_integer(db, "PRAGMA application_id") != APPLICATION_ID)
        return fail(err, ERROR_INPUT, "%s is not a freshet store", path);
    if (!empty && version != FORMAT_VERSION)
        return fail(err, ERROR_INPUT, "%s has format %ld, and this freshet reads format %d: upgrade freshet",
                    path, version, FORMAT_VERSION);
    db_script(db, "PRAGMA page_size = 4096; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA "
                  "secure_delete = ON");
    if (empty)
        create_tables(db);
    return !db_failed(db) || fail(err, ERROR_UNAVAILABLE, "%s: %s", path, db->failure.detail);
}
