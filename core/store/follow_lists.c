#include "store/follow_lists.h"

#include "store/feeds.h"

#define COLUMNS                                                                                       \
    "SELECT (SELECT name FROM feeds WHERE id = source), (SELECT name FROM feeds WHERE id = target), " \
    "created_at, data"

/* The inner query pages, so that only the rows returned look up their names. */
#define LIST(table, end, condition, order)                                                        \
    COLUMNS " FROM (SELECT * FROM " table " WHERE " end " = ?1 AND " condition " ORDER BY " order \
            " DESC LIMIT ?3 OFFSET ?4) ORDER BY created_at DESC"
#define AMONG " IN (SELECT id FROM feeds WHERE name IN (SELECT value FROM json_each(?2)))"

/* The unary plus keeps SQLite from walking all of a feed's followers in order to find a few named ones. */
#define LISTS(table, end, other)                                                                  \
    {                                                                                             \
        LIST(table, end, "?2 ISNULL", "created_at"), LIST(table, end, other AMONG, "+created_at") \
    }

static void emit_rows(struct query *query, void (*found)(void *context, const struct follow_row *row),
                      void *context)
{
    while (query_next(query))
        found(context, &(struct follow_row){ query_text(query, 0), query_text(query, 1), query_int(query, 2),
                                             query_slice(query, 3) });
}

void follows_list(struct db *db, const struct follow_listing *listing,
                  void (*found)(void *context, const struct follow_row *row), void *context)
{
    static const char *const sql[2][2][2] = {
        { LISTS("follows", "source", "target"), LISTS("follows", "target", "source") },
        { LISTS("follow_requests", "source", "target"), LISTS("follow_requests", "target", "source") },
    };
    int64_t feed = feed_row_find(db, listing->feed).id;
    scoped_query query =
        db_query(db, sql[listing->pending][listing->followers][listing->only != NULL], DB_INT(feed),
                 DB_TEXT(listing->only), DB_INT(listing->limit), DB_INT(listing->offset));

    emit_rows(&query, found, context);
}

void follows_list_newest(struct db *db, int64_t limit,
                         void (*found)(void *context, const struct follow_row *row), void *context)
{
    scoped_query query =
        db_query(db, COLUMNS " FROM (SELECT * FROM follows ORDER BY created_at DESC LIMIT ?)", DB_INT(limit));

    emit_rows(&query, found, context);
}

#define COUNT(end, other)                                                                     \
    "SELECT count(*) FROM follows CROSS JOIN feeds ON feeds.id = " other " WHERE " end " = ?" \
    " AND substr(name, 1, instr(name, ':') - 1) IN (SELECT value FROM json_each(?))"

int64_t follows_count(struct db *db, const char *feed, bool followers, const char *groups)
{
    struct feed_row row = feed_row_find(db, feed);

    if (groups == NULL)
        return followers ? row.followers : row.following;
    return db_integer(db, followers ? COUNT("target", "source") : COUNT("source", "target"), DB_INT(row.id),
                      DB_TEXT(groups));
}

#define FIND(table)                                                                               \
    "SELECT created_at, data FROM " table " WHERE source = (SELECT id FROM feeds WHERE name = ?)" \
    " AND target = (SELECT id FROM feeds WHERE name = ?)"

bool follow_find(struct db *db, const char *source, const char *target, bool pending,
                 void (*found)(void *context, const struct follow_row *row), void *context)
{
    scoped_query query =
        db_query(db, pending ? FIND("follow_requests") : FIND("follows"), DB_TEXT(source), DB_TEXT(target));

    if (!query_next(&query))
        return false;
    if (found != NULL)
        found(context, &(struct follow_row){ source, target, query_int(&query, 0), query_slice(&query, 1) });
    return true;
}

void feeds_with_followers(struct db *db, const char *names, void (*found)(void *context, const char *name),
                          void *context)
{
    scoped_query query =
        db_query(db, "SELECT name FROM json_each(?) CROSS JOIN feeds ON name = value WHERE followers > 0",
                 DB_TEXT(names));

    while (query_next(&query))
        found(context, query_text(&query, 0));
}
