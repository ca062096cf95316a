#include "store/feeds.h"

struct feed_row feed_row_read(const struct query *query)
{
    return (struct feed_row){ .id = query_int(query, 0),
                              .name = query_text(query, 1),
                              .followers = query_int(query, 2),
                              .following = query_int(query, 3),
                              .newest = query_key(query, 4),
                              .last_late = query_int(query, 6) };
}

struct feed_row feed_row_find(struct db *db, const char *name)
{
    scoped_query query = db_query(db, "SELECT " FEED_COLUMNS " FROM feeds WHERE name = ?", DB_TEXT(name));
    struct feed_row row =
        query_next(&query) ? feed_row_read(&query) : (struct feed_row){ .newest = KEY_BOTTOM };

    row.name = name;
    return row;
}

static bool is_named(const void *row, const void *name)
{
    return strcmp(((const struct feed_row *)row)->name, name) == 0;
}

struct feed_row *txn_feed(struct txn *txn, const char *name, bool create)
{
    uint64_t hash = hash_text(name);
    struct feed_row *row = table_find(&txn->feeds, hash, is_named, name);

    if (row == NULL) {
        row = arena_new(&txn->change->arena, struct feed_row, 1);
        *row = feed_row_find(txn->db, arena_text(&txn->change->arena, name));
        table_add(&txn->feeds, hash, row);
    }
    if (row->id == 0 && create) {
        db_run(txn->db, "INSERT INTO feeds VALUES (NULL, ?, 0, 0, ?, ?, 0)", DB_TEXT(name),
               DB_KEY(KEY_BOTTOM));
        row->id = sqlite3_last_insert_rowid(txn->db->connection);
    }
    return row->id != 0 || create ? row : NULL;
}

void feed_delete(struct txn *txn, struct feed_row *feed)
{
    db_run(txn->db, "DELETE FROM tombstones WHERE feed = ?", DB_INT(feed->id));
    db_run(txn->db, "DELETE FROM feeds WHERE id = ?", DB_INT(feed->id));
    *feed = (struct feed_row){
        .name = feed->name, .newest = KEY_BOTTOM, .counts_changed = true, .sources_changed = true
    };
}

static void save(struct txn *txn, const struct feed_row *row)
{
    if (row->entries_changed || row->counts_changed)
        db_run(txn->db,
               "UPDATE feeds SET followers = ?, following = ?, newest_time = ?, newest_tag = ?, last_late = ?"
               " WHERE id = ?",
               DB_INT(row->followers), DB_INT(row->following), DB_KEY(row->newest), DB_INT(row->last_late),
               DB_INT(row->id));
    if (row->counts_changed || row->sources_changed) {
        struct change_event *event = change_add_event(txn->change, EVENT_FEED, row->name);

        event->feed.followers = row->followers;
        event->feed.following = row->following;
        event->feed.sources_changed = row->sources_changed;
    }
}

void txn_save_feeds(struct txn *txn)
{
    for (size_t i = 0; i < txn->feeds.capacity; i++)
        if (txn->feeds.slots[i].item != NULL)
            save(txn, txn->feeds.slots[i].item);
}
