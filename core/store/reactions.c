/* The tables of reactions, and reading them. */
#include "store/reactions.h"

#include "base/json.h"

/* `created_at` is the rowid, which ends every index: so each list is one range, already in order. */
const char *const reaction_tables[] = {
    "CREATE TABLE reactions (created_at INTEGER PRIMARY KEY, updated_at INTEGER NOT NULL,"
    "  deleted_at INTEGER NOT NULL, level INTEGER NOT NULL, tag INTEGER NOT NULL, id TEXT NOT NULL UNIQUE,"
    "  subject TEXT NOT NULL, kind TEXT NOT NULL, user TEXT NOT NULL, activity_id TEXT NOT NULL,"
    "  data TEXT NOT NULL, target_feeds TEXT, feeds TEXT, extra_data TEXT)",
    "CREATE INDEX reactions_by_subject ON reactions (subject, deleted_at)",
    "CREATE INDEX reactions_by_subject_kind ON reactions (subject, kind) WHERE deleted_at = 0",
    "CREATE INDEX reactions_by_subject_user_kind ON reactions (subject, user, kind) WHERE deleted_at = 0",
    "CREATE INDEX reactions_by_user ON reactions (user, deleted_at)",
    "CREATE INDEX reactions_by_user_kind ON reactions (user, kind) WHERE deleted_at = 0",

    "CREATE TABLE reaction_counts (subject TEXT, kind TEXT, count INTEGER NOT NULL,"
    "  PRIMARY KEY (subject, kind)) WITHOUT ROWID",
    NULL,
};

#define COUNTS_OF(subject) \
    "(SELECT json_group_object(c.kind, c.count) FROM reaction_counts AS c WHERE c.subject = " subject ")"
#define SELECT_REACTIONS(index) "SELECT r.*, " COUNTS_OF("'SR:' || r.id") ", " index " FROM "

static void hand_over(struct query *query, reaction_handler *found, void *context)
{
    while (query_next(query))
        found(context, query_int(query, 15),
              &(struct reaction){ query_int(query, 0), query_int(query, 1), query_int(query, 2),
                                  query_int(query, 3), query_int(query, 4), query_text(query, 5),
                                  query_text(query, 6), query_text(query, 7), query_text(query, 8),
                                  query_text(query, 9), query_slice(query, 10), query_slice(query, 11),
                                  query_slice(query, 12), query_slice(query, 13), query_slice(query, 14) });
}

struct reaction *reaction_copy(struct arena *arena, const struct reaction *reaction)
{
    struct reaction *copy = arena_new(arena, struct reaction, 1);
    const char **texts[] = { &copy->id, &copy->subject, &copy->kind, &copy->user, &copy->activity_id };
    struct slice *slices[] = { &copy->data, &copy->target_feeds, &copy->feeds, &copy->extra_data,
                               &copy->children_counts };

    *copy = *reaction;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = arena_text(arena, *texts[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(slices); i++)
        *slices[i] = arena_slice(arena, *slices[i]);
    return copy;
}

const char *reaction_parent(const struct reaction *reaction)
{
    return reaction->level > 1 ? reaction->subject + strlen("SR:") : "";
}

bool reaction_fail_missing(struct error *err, const char *id)
{
    return fail(err, ERROR_NOT_FOUND, "there is no reaction \"%s\"", id);
}

void reactions_read(struct db *db, const char *const *ids, size_t count, reaction_handler *found,
                    void *context)
{
    g_autoptr(GString) wanted = g_string_new(NULL);

    json_write_texts(wanted, ids, count);
    scoped_query query = db_query(
        db, SELECT_REACTIONS("wanted.key") "json_each(?) AS wanted CROSS JOIN reactions AS r ON r.id = value",
        DB_TEXT(wanted->str));
    hand_over(&query, found, context);
}

struct finding {
    struct arena *arena;
    struct reaction *found;
};

static void keep_copy(void *context, G_GNUC_UNUSED size_t index, const struct reaction *reaction)
{
    struct finding *finding = context;

    finding->found = reaction_copy(finding->arena, reaction);
}

struct reaction *reaction_find(struct db *db, const char *id, struct arena *arena)
{
    struct finding finding = { arena, NULL };

    reactions_read(db, &id, 1, keep_copy, &finding);
    return finding.found;
}

void reaction_counts_read(struct db *db, const char *const *subjects, size_t count,
                          void (*found)(void *context, size_t index, struct slice counts), void *context)
{
    g_autoptr(GString) wanted = g_string_new(NULL);

    json_write_texts(wanted, subjects, count);
    scoped_query query =
        db_query(db, "SELECT key, " COUNTS_OF("value") " FROM json_each(?)", DB_TEXT(wanted->str));
    while (query_next(&query))
        found(context, query_int(&query, 0), query_slice(&query, 1));
}

/* A reader's id may be too long to fit, and is then too long to have reacted. */
void reaction_list_name(char name[LIST_NAME_SIZE], const char *subject, struct slice kind, const char *user)
{
    char *end = stpcpy(name, subject);

    if (kind.length > 0) {
        *end++ = ' ';
        end = mempcpy(end, kind.bytes, kind.length);
    }
    if (user != NULL && strlen(user) + 1 < (size_t)(name + LIST_NAME_SIZE - end))
        end = stpcpy(stpcpy(end, " "), user);
    else if (user != NULL)
        end = stpcpy(end, " ");
    *end = '\0';
}

#define NEWEST(index, condition)                                                                           \
    SELECT_REACTIONS("wanted.key")                                                                         \
    "json_each(?1) AS wanted CROSS JOIN reactions AS r ON r.created_at IN"                                 \
    " (SELECT created_at FROM reactions INDEXED BY " index " WHERE subject = wanted.value ->> 0" condition \
    " AND deleted_at = 0 ORDER BY created_at DESC LIMIT ?2) ORDER BY r.created_at DESC"

void reactions_read_newest(struct db *db, const char *const *names, size_t count, int64_t depth,
                           reaction_handler *found, void *context)
{
    static const char *const by_parts[] = {
        NEWEST("reactions_by_subject", ""),
        NEWEST("reactions_by_subject_kind", " AND kind = wanted.value ->> 1"),
        NEWEST("reactions_by_subject_user_kind",
               " AND kind = wanted.value ->> 1 AND user = wanted.value ->> 2"),
    };
    g_autoptr(GString) wanted = g_string_new("[");
    size_t part_count = 1;

    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) parts = g_strsplit(names[i], " ", G_N_ELEMENTS(by_parts));

        part_count = g_strv_length(parts);
        append_bytes(wanted, ",", i > 0);
        json_write_texts(wanted, (const char *const *)parts, part_count);
    }
    append_text(wanted, "]");
    scoped_query query = db_query(db, by_parts[part_count - 1], DB_TEXT(wanted->str), DB_INT(depth));
    hand_over(&query, found, context);
}

#define LIST_IN_ORDER(index, condition, order)                                   \
    SELECT_REACTIONS("0")                                                        \
    "reactions AS r INDEXED BY " index " WHERE " condition " AND deleted_at = 0" \
    " AND created_at BETWEEN ?4 AND ?5 ORDER BY created_at " order " LIMIT ?6"
#define LIST(index, condition)                                                          \
    {                                                                                   \
        LIST_IN_ORDER(index, condition, "DESC"), LIST_IN_ORDER(index, condition, "ASC") \
    }

void reactions_list(struct db *db, const struct reaction_listing *listing, reaction_handler *found,
                    void *context)
{
    enum { BY_SUBJECT, BY_USER, BY_BOTH };
    /* Then by whether there is a kind, then by direction. */
    static const char *const queries[][2][2] = {
        [BY_SUBJECT] = { LIST("reactions_by_subject", "subject = ?1"),
                         LIST("reactions_by_subject_kind", "subject = ?1 AND kind = ?3") },
        [BY_USER] = { LIST("reactions_by_user", "user = ?2"),
                      LIST("reactions_by_user_kind", "user = ?2 AND kind = ?3") },
        [BY_BOTH] = { LIST("reactions_by_subject_user_kind", "subject = ?1 AND user = ?2"),
                      LIST("reactions_by_subject_user_kind", "subject = ?1 AND user = ?2 AND kind = ?3") },
    };
    int by = listing->user == NULL ? BY_SUBJECT : listing->subject == NULL ? BY_USER : BY_BOTH;
    scoped_query query = db_query(db, queries[by][listing->kind != NULL][listing->ascending],
                                  DB_TEXT(listing->subject), DB_TEXT(listing->user), DB_TEXT(listing->kind),
                                  DB_INT(listing->oldest), DB_INT(listing->newest), DB_INT(listing->limit));

    hand_over(&query, found, context);
}

void reactions_list_ids(struct db *db, const char *user, void (*found)(void *context, const char *id),
                        void *context)
{
    scoped_query query = db_query(
        db, "SELECT id FROM reactions INDEXED BY reactions_by_user WHERE user = ? ORDER BY created_at",
        DB_TEXT(user));

    while (query_next(&query))
        found(context, query_text(&query, 0));
}
