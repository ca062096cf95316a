/* The operations of store/reactions.h. */
#include "store/activities.h"
#include "store/notifications.h"
#include "store/quotas.h"
#include "store/reactions.h"

#define scoped_arena __attribute__((cleanup(arena_clear))) struct arena

/* Every cached thing that holds a copy of the reaction. */
static void touch_copies(struct txn *txn, const struct reaction *reaction)
{
    char name[LIST_NAME_SIZE];

    change_touch_object(txn->change, OBJECT_REACTION, reaction->id);
    reaction_list_name(name, reaction->subject, slice_of(reaction->kind), reaction->user);
    change_touch_object(txn->change, OBJECT_OWN_REACTIONS, name);
    reaction_list_name(name, reaction->subject, slice_of(reaction->kind), NULL);
    change_touch_object(txn->change, OBJECT_LATEST_REACTIONS, name);
    change_touch_object(txn->change, OBJECT_LATEST_REACTIONS_DEEP, name);
    if (reaction->level > 1) {
        change_touch_object(txn->change, OBJECT_CHILDREN, reaction->subject);
        change_touch_object(txn->change, OBJECT_CHILDREN_DEEP, reaction->subject);
    }
}

/* A parent's counts are part of the parent. */
static void touch_counts(struct txn *txn, const struct reaction *reaction, const struct reaction *parent)
{
    if (reaction->level == 1)
        change_touch_object(txn->change, OBJECT_REACTION_COUNTS, reaction->subject);
    else if (parent != NULL)
        touch_copies(txn, parent);
}

static struct reaction *find_parent(struct txn *txn, const struct reaction *reaction, struct arena *arena)
{
    return reaction->level > 1 ? reaction_find(txn->db, reaction_parent(reaction), arena) : NULL;
}

static bool has_room_for_kind(struct txn *txn, const char *subject)
{
    return db_integer(txn->db, "SELECT count(*) FROM reaction_counts WHERE subject = ?", DB_TEXT(subject)) <
               REACTION_KINDS_MAX ||
           db_run(txn->db, "DELETE FROM reaction_counts WHERE subject = ? AND count = 0", DB_TEXT(subject)) >
               0;
}

/* Keeps one user from taking all of a subject's kinds. */
static bool holds_too_many_kinds(struct txn *txn, const struct reaction *reaction)
{
    return db_integer(
               txn->db,
               "SELECT count(*) FROM reaction_counts AS c WHERE subject = ?1 AND EXISTS (SELECT 1 FROM"
               " reactions INDEXED BY reactions_by_subject_user_kind"
               " WHERE subject = ?1 AND user = ?2 AND kind = c.kind AND deleted_at = 0) AND kind != ?3",
               DB_TEXT(reaction->subject), DB_TEXT(reaction->user),
               DB_TEXT(reaction->kind)) >= REACTION_KINDS_PER_USER_MAX;
}

static bool add_to_count(struct txn *txn, const struct reaction *reaction, int amount)
{
    return db_run(txn->db, "UPDATE reaction_counts SET count = count + ? WHERE subject = ? AND kind = ?",
                  DB_INT(amount), DB_TEXT(reaction->subject), DB_TEXT(reaction->kind)) > 0;
}

static bool count_in(struct txn *txn, const struct reaction *reaction, const struct reaction *parent,
                     struct error *err)
{
    if (holds_too_many_kinds(txn, reaction))
        return fail_field(err, "kind",
                          "would be one too many: a user gives an activity or reaction at most %d kinds",
                          REACTION_KINDS_PER_USER_MAX);
    touch_counts(txn, reaction, parent);
    if (add_to_count(txn, reaction, 1))
        return true;
    if (!has_room_for_kind(txn, reaction->subject))
        return fail_field(err, "kind",
                          "would be one too many: an activity or reaction takes at most %d kinds",
                          REACTION_KINDS_MAX);
    db_run(txn->db, "INSERT INTO reaction_counts VALUES (?, ?, 1)", DB_TEXT(reaction->subject),
           DB_TEXT(reaction->kind));
    return true;
}

static struct key activity_key(const struct reaction *reaction)
{
    return (struct key){ reaction->created_at, reaction->tag };
}

static void keep_activity_in(struct txn *txn, struct key key, struct names feeds)
{
    scoped_arena arena = { 0 };
    size_t count = 0;
    const struct home *homes = homes_read(txn->db, key, &arena, &count);

    for (size_t i = 0; i < count; i++) {
        size_t kept = 0;

        while (kept < feeds.count && strcmp(feeds.items[kept], homes[i].name) != 0)
            kept++;
        for (enum route_kind kind = ROUTE_ADDED; kept == feeds.count && kind <= ROUTE_SCRIPT; kind++)
            routes_prune(txn, key, homes[i].name, kind, (struct names){ 0 });
    }
}

struct write_op {
    struct op op;
    const struct reaction *reaction;
    int64_t expected_updated_at;
    int64_t expected_deleted_at;
    struct names feeds;
};

static bool apply_add(struct txn *txn, struct op *op, struct error *err)
{
    const struct reaction *reaction = ((struct write_op *)op)->reaction;
    scoped_arena arena = { 0 };
    const struct reaction *parent = find_parent(txn, reaction, &arena);

    /* The parent's id may have been used again since it was read. */
    if (reaction->level > 1 &&
        (parent == NULL || parent->deleted_at != 0 || parent->level + 1 != reaction->level ||
         strcmp(parent->activity_id, reaction->activity_id) != 0))
        return fail_field(err, "parent", "names no reaction");
    if (db_run(txn->db,
               "INSERT INTO reactions VALUES (?1, ?1, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
               " ON CONFLICT (id) DO NOTHING",
               DB_INT(reaction->created_at), DB_INT(reaction->level), DB_INT(reaction->tag),
               DB_TEXT(reaction->id), DB_TEXT(reaction->subject), DB_TEXT(reaction->kind),
               DB_TEXT(reaction->user), DB_TEXT(reaction->activity_id), DB_SLICE(reaction->data),
               DB_SLICE(reaction->target_feeds), DB_SLICE(reaction->feeds),
               DB_SLICE(reaction->extra_data)) == 0)
        return fail(err, ERROR_CONFLICT, "the reaction \"%s\" already exists", reaction->id);
    touch_copies(txn, reaction);
    return count_in(txn, reaction, parent, err);
}

void change_add_reaction(struct change *change, const struct reaction *reaction)
{
    struct write_op *op = change_add_op(change, sizeof *op, apply_add);

    op->reaction = reaction_copy(&change->arena, reaction);
}

static bool apply_replace(struct txn *txn, struct op *base, struct error *err)
{
    const struct write_op *op = (struct write_op *)base;
    const struct reaction *reaction = op->reaction;
    scoped_arena arena = { 0 };

    if (db_run(txn->db,
               "UPDATE reactions SET updated_at = ?, deleted_at = 0, data = ?, target_feeds = ?, feeds = ?,"
               " extra_data = ? WHERE created_at = ? AND updated_at = ? AND deleted_at = ?",
               DB_INT(reaction->updated_at), DB_SLICE(reaction->data), DB_SLICE(reaction->target_feeds),
               DB_SLICE(reaction->feeds), DB_SLICE(reaction->extra_data), DB_INT(reaction->created_at),
               DB_INT(op->expected_updated_at), DB_INT(op->expected_deleted_at)) == 0)
        return fail(err, ERROR_CONFLICT, "the reaction changed while it was being edited");
    if (op->feeds.count > 0)
        keep_activity_in(txn, activity_key(reaction), op->feeds);
    else
        activity_erase(txn, activity_key(reaction));
    touch_copies(txn, reaction);
    return op->expected_deleted_at == 0 || count_in(txn, reaction, find_parent(txn, reaction, &arena), err);
}

void change_replace_reaction(struct change *change, const struct reaction *reaction,
                             const struct reaction *previous, struct names feeds)
{
    struct write_op *op = change_add_op(change, sizeof *op, apply_replace);

    op->reaction = reaction_copy(&change->arena, reaction);
    op->expected_updated_at = previous->updated_at;
    op->expected_deleted_at = previous->deleted_at;
    op->feeds = names_copy(&change->arena, feeds);
}

/* Out of lists, counts, caps and feeds. */
static void withdraw(struct txn *txn, const struct reaction *reaction)
{
    scoped_arena arena = { 0 };

    touch_copies(txn, reaction);
    if (reaction->deleted_at != 0)
        return;
    add_to_count(txn, reaction, -1);
    touch_counts(txn, reaction, find_parent(txn, reaction, &arena));
    caps_release(txn, reaction_cap_key(reaction));
    notifications_withdraw(txn, reaction_cap_key(reaction));
    if (reaction->feeds.length > 0)
        activity_erase(txn, activity_key(reaction));
}

void reaction_soft_delete(struct txn *txn, const struct reaction *reaction)
{
    withdraw(txn, reaction);
    db_run(txn->db, "UPDATE reactions SET deleted_at = ? WHERE created_at = ?", DB_INT(txn->change->time),
           DB_INT(reaction->created_at));
}

static void erase_answers(struct txn *txn, const char *subject, int64_t *left);

/* Children go first, so that a slice leaves none without a parent, for another with that id to inherit. */
bool reaction_erase(struct txn *txn, const struct reaction *reaction, int64_t *left)
{
    g_autofree char *reference = g_strconcat("SR:", reaction->id, NULL);

    erase_answers(txn, reference, left);
    if (*left <= 0)
        return false;
    withdraw(txn, reaction);
    notifications_forget(txn, reaction_cap_key(reaction));
    db_run(txn->db, "DELETE FROM reactions WHERE created_at = ?", DB_INT(reaction->created_at));
    --*left;
    return true;
}

static const struct reaction *find_first(struct txn *txn, const char *sql, struct db_value value,
                                         struct arena *arena)
{
    scoped_query query = db_query(txn->db, sql, value);

    return query_next(&query) ? reaction_find(txn->db, query_text(&query, 0), arena) : NULL;
}

/* One at a time, because erasing a reaction comes back here, to the same statement, for its children. */
static void erase_each(struct txn *txn, const char *sql, struct db_value value, int64_t *left)
{
    while (*left > 0) {
        scoped_arena arena = { 0 };
        const struct reaction *reaction = find_first(txn, sql, value, &arena);

        if (reaction == NULL)
            return;
        reaction_erase(txn, reaction, left);
    }
}

static void erase_answers(struct txn *txn, const char *subject, int64_t *left)
{
    erase_each(txn, "SELECT id FROM reactions WHERE subject = ? LIMIT 1", DB_TEXT(subject), left);
    if (*left > 0)
        db_run(txn->db, "DELETE FROM reaction_counts WHERE subject = ?", DB_TEXT(subject));
}

void reactions_erase_created_at(struct txn *txn, int64_t created_at, int64_t *left)
{
    erase_each(txn, "SELECT id FROM reactions WHERE created_at = ?", DB_INT(created_at), left);
}

void reactions_erase_by_user(struct txn *txn, const char *user, int64_t *left)
{
    erase_each(txn, "SELECT id FROM reactions WHERE user = ? LIMIT 1", DB_TEXT(user), left);
}

void reactions_erase_of_activity(struct txn *txn, struct key activity, int64_t *left)
{
    char subject[sizeof "SA:" + KEY_TEXT_SIZE] = "SA:";

    key_format(activity, subject + strlen("SA:"));
    change_touch_object(txn->change, OBJECT_REACTION_COUNTS, subject);
    erase_answers(txn, subject, left);
}
