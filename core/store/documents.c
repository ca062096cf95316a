#include "store/documents.h"

#include "base/json.h"

const char *const document_tables[] = {
    "CREATE TABLE documents (reference TEXT NOT NULL UNIQUE, maker TEXT, created_at INTEGER NOT NULL,"
    "  updated_at INTEGER NOT NULL, data TEXT NOT NULL)",
    "CREATE INDEX documents_by_maker ON documents (maker) WHERE maker NOTNULL",
    NULL,
};

void documents_read(struct db *db, const char *const *references, size_t count,
                    void (*found)(void *context, size_t index, const struct document *document),
                    void *context)
{
    g_autoptr(GString) wanted = g_string_new(NULL);

    json_write_texts(wanted, references, count);
    scoped_query query = db_query(db,
                                  "SELECT wanted.key, reference, maker, created_at, updated_at, data"
                                  " FROM json_each(?) AS wanted CROSS JOIN documents ON reference = value",
                                  DB_TEXT(wanted->str));
    while (query_next(&query))
        found(context, query_int(&query, 0),
              &(struct document){ query_text(&query, 1), query_text(&query, 2), query_int(&query, 3),
                                  query_int(&query, 4), query_slice(&query, 5) });
}

static struct document document_copy(struct arena *arena, const struct document *document)
{
    return (struct document){ arena_text(arena, document->reference), arena_text(arena, document->maker),
                              document->created_at, document->updated_at,
                              arena_slice(arena, document->data) };
}

static const char *noun_of(const char *reference)
{
    return g_str_has_prefix(reference, "SU:") ? "user" : "entry";
}

static const char *name_of(const char *reference)
{
    return strchr(reference, ':') + 1;
}

bool document_fail_missing(struct error *err, const char *reference)
{
    return fail(err, ERROR_NOT_FOUND, "there is no %s \"%s\"", noun_of(reference), name_of(reference));
}

struct document_op {
    struct op op;
    struct arena *arena;
    enum document_write write;
    struct document given;
    const char *owner;
    struct document_outcome outcome;
};

static void note_stored(void *context, G_GNUC_UNUSED size_t index, const struct document *document)
{
    struct document_op *op = context;

    op->outcome.document = document_copy(op->arena, document);
}

static void store(struct txn *txn, struct document *stored, const struct document *given)
{
    if (stored->reference == NULL)
        *stored = *given;
    stored->updated_at = given->updated_at;
    stored->data = given->data;
    db_run(txn->db,
           "INSERT INTO documents VALUES (?, ?, ?, ?, ?)"
           " ON CONFLICT DO UPDATE SET updated_at = excluded.updated_at, data = excluded.data",
           DB_TEXT(stored->reference), DB_TEXT(stored->maker), DB_INT(stored->created_at),
           DB_INT(stored->updated_at), DB_SLICE(stored->data));
}

static bool apply_document(struct txn *txn, struct op *base, struct error *err)
{
    struct document_op *op = (struct document_op *)base;
    struct document *stored = &op->outcome.document;
    const char *reference = op->given.reference;

    documents_read(txn->db, &reference, 1, note_stored, op);
    bool exists = stored->reference != NULL;
    if (exists && op->write == DOCUMENT_ADD)
        return fail(err, ERROR_CONFLICT, "the %s \"%s\" already exists", noun_of(reference),
                    name_of(reference));
    if (!exists && (op->write == DOCUMENT_UPDATE || op->write == DOCUMENT_DELETE))
        return document_fail_missing(err, reference);
    if (op->write == (exists ? DOCUMENT_ADD_IF_ABSENT : DOCUMENT_DELETE_IF_PRESENT))
        return true;
    if (exists && op->owner != NULL && g_strcmp0(op->owner, stored->maker) != 0)
        return fail(err, ERROR_NOT_ALLOWED, "user %s did not make the %s \"%s\"", op->owner,
                    noun_of(reference), name_of(reference));

    if (op->write == DOCUMENT_DELETE || op->write == DOCUMENT_DELETE_IF_PRESENT)
        db_run(txn->db, "DELETE FROM documents WHERE reference = ?", DB_TEXT(reference));
    else
        store(txn, stored, &op->given);
    op->outcome.changed = true;
    change_touch_object(txn->change, OBJECT_DOCUMENT, reference);
    return true;
}

const struct document_outcome *change_document(struct change *change, enum document_write write,
                                               const struct document *document, const char *owner)
{
    struct document_op *op = change_add_op(change, sizeof *op, apply_document);

    op->arena = &change->arena;
    op->write = write;
    op->given = document_copy(&change->arena, document);
    op->given.created_at = op->given.updated_at = change->time;
    op->owner = arena_text(&change->arena, owner);
    return &op->outcome;
}

int64_t documents_erase_made_by(struct txn *txn, const char *user, int64_t limit)
{
    scoped_query erased =
        db_query(txn->db,
                 "DELETE FROM documents WHERE rowid IN"
                 " (SELECT rowid FROM documents WHERE maker = ? LIMIT ?) RETURNING reference",
                 DB_TEXT(user), DB_INT(limit));
    int64_t count = 0;

    for (; query_next(&erased); count++)
        change_touch_object(txn->change, OBJECT_DOCUMENT, query_text(&erased, 0));
    return count;
}
