/* Users and collection entries. Each is stored under its reference, `SU:<id>` or `SO:<collection>:<id>`. */
#pragma once

#include "store/change.h"

struct document {
    const char *reference;
    const char *maker; /* the user who may change it, or NULL; a user is its own maker */
    int64_t created_at;
    int64_t updated_at;
    struct slice data;
};

/* Calls `found`, in order, with the index of each reference that names one. One query, however many. */
void documents_read(struct db *db, const char *const *references, size_t count,
                    void (*found)(void *context, size_t index, const struct document *document),
                    void *context);

enum document_write {
    DOCUMENT_ADD,           /* refused with ERROR_CONFLICT if it exists */
    DOCUMENT_ADD_IF_ABSENT, /* leaves one that exists as it is */
    DOCUMENT_UPSERT,
    DOCUMENT_UPDATE, /* refused with ERROR_NOT_FOUND if there is none, as is the next */
    DOCUMENT_DELETE,
    DOCUMENT_DELETE_IF_PRESENT,
};

struct document_outcome {
    struct document document; /* as it now is, or last was */
    bool changed;
};

/* With an `owner`, refused if the document has another maker. The outcome can be read when the change is
 * done. */
const struct document_outcome *change_document(struct change *change, enum document_write write,
                                               const struct document *document, const char *owner);

/* Always false. */
bool document_fail_missing(struct error *err, const char *reference);

/* ---- For operations */

/* Deletes up to `limit` of the user's profile and the entries that the user made. Returns how many. */
int64_t documents_erase_made_by(struct txn *txn, const char *user, int64_t limit);
