#include "store/recipients.h"

#include "base/json.h"
#include "base/zone.h"
#include "store/notifications.h"

const char *const recipient_tables[] = {
    "CREATE TABLE recipients (user TEXT PRIMARY KEY, preferences TEXT, addresses TEXT)",
    NULL,
};

static json_t *read_document(struct db *db, const char *sql, const char *user)
{
    scoped_query query = db_query(db, sql, DB_TEXT(user));

    return query_next(&query) && query_text(&query, 0) != NULL ? json_read_own(query_slice(&query, 0)) : NULL;
}

json_t *preferences_read(struct db *db, const char *user)
{
    return read_document(db, "SELECT preferences FROM recipients WHERE user = ?", user);
}

json_t *addresses_read(struct db *db, const char *user)
{
    return read_document(db, "SELECT addresses FROM recipients WHERE user = ?", user);
}

bool preferences_allow(const json_t *preferences, const char *reason, const char *method)
{
    const json_t *of_reason = json_object_get(json_object_get(preferences, "reasons"), reason);

    return !json_is_false(of_reason) &&
           !json_is_false(json_given(of_reason, method)
                              ?: json_given(json_object_get(preferences, "methods"), method));
}

GTimeZone *preferences_zone(const json_t *preferences)
{
    return zone_find(json_string_value(json_object_get(preferences, "timezone")) ?: "UTC")
               ?: zone_find("UTC");
}

int64_t preferences_quiet_until(const json_t *preferences, int64_t now)
{
    const json_t *hours = json_given(preferences, "quiet_hours");
    int from = 0;
    int to = 0;

    if (!minute_parse(json_string_value(json_object_get(hours, "from")), &from) ||
        !minute_parse(json_string_value(json_object_get(hours, "to")), &to))
        return 0;
    GTimeZone *zone = preferences_zone(preferences);
    int minute = zone_minute_at(zone, now);
    bool quiet = from <= to ? minute >= from && minute < to : minute >= from || minute < to;
    return quiet ? zone_next_time(zone, now, to) : 0;
}

struct recipient_op {
    struct op op;
    const char *user;
    struct slice document;
    const char *reason;
    const char *method;
};

static void store_preferences(struct txn *txn, const char *user, const json_t *preferences)
{
    g_autoptr(GString) text = g_string_new(NULL);

    json_write(text, preferences);
    db_run(txn->db, "INSERT INTO recipients VALUES (?1, ?2, NULL) ON CONFLICT DO UPDATE SET preferences = ?2",
           DB_TEXT(user), DB_TEXT(text->str));
    notifications_reconsider(txn, user, preferences);
}

static bool apply_preferences(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    const struct recipient_op *op = (struct recipient_op *)base;
    json_auto_t *preferences = json_read_own(op->document);

    store_preferences(txn, op->user, preferences);
    return true;
}

static bool apply_unsubscribe(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    const struct recipient_op *op = (struct recipient_op *)base;
    json_auto_t *preferences = preferences_read(txn->db, op->user) ?: json_object();
    json_auto_t *refusal = json_pack("{s{s{sb}}}", "reasons", op->reason, op->method, false);

    if (!json_is_false(json_object_get(json_object_get(preferences, "reasons"), op->reason)))
        json_object_update_recursive(preferences, refusal);
    store_preferences(txn, op->user, preferences);
    return true;
}

static bool apply_addresses(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    const struct recipient_op *op = (struct recipient_op *)base;

    db_run(txn->db, "INSERT INTO recipients VALUES (?1, NULL, ?2) ON CONFLICT DO UPDATE SET addresses = ?2",
           DB_TEXT(op->user), DB_SLICE(op->document));
    return true;
}

static bool apply_retire(struct txn *txn, struct op *base, G_GNUC_UNUSED struct error *err)
{
    const struct recipient_op *op = (struct recipient_op *)base;

    db_run(txn->db,
           "UPDATE recipients SET addresses = json_replace(addresses, '$.push', json((SELECT "
           "json_group_array(value)"
           " FROM json_each(addresses, '$.push') WHERE value NOT IN (SELECT value FROM json_each(?))))) "
           "WHERE user = ?",
           DB_SLICE(op->document), DB_TEXT(op->user));
    return true;
}

static struct recipient_op *add_op(struct change *change,
                                   bool (*apply)(struct txn *, struct op *, struct error *), const char *user,
                                   struct slice document)
{
    struct recipient_op *op = change_add_op(change, sizeof *op, apply);

    op->user = arena_text(&change->arena, user);
    op->document = arena_slice(&change->arena, document);
    return op;
}

void change_set_preferences(struct change *change, const char *user, struct slice document)
{
    add_op(change, apply_preferences, user, document);
}

void change_unsubscribe(struct change *change, const char *user, const char *reason, const char *method)
{
    struct recipient_op *op = add_op(change, apply_unsubscribe, user, (struct slice){ 0 });

    op->reason = arena_text(&change->arena, reason);
    op->method = arena_text(&change->arena, method);
}

void change_set_addresses(struct change *change, const char *user, struct slice document)
{
    add_op(change, apply_addresses, user, document);
}

void change_retire_push_tokens(struct change *change, const char *user, struct slice tokens)
{
    add_op(change, apply_retire, user, tokens);
}

void recipient_erase(struct txn *txn, const char *user)
{
    db_run(txn->db, "DELETE FROM recipients WHERE user = ?", DB_TEXT(user));
}
