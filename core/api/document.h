/* What users, collection entries and reactions have in common: ids, `data`, and for the first two, their
 * writes and their form in replies. */
#pragma once

#include "api/request.h"
#include "feed/objects.h"
#include "store/documents.h"

#define NAME_BYTES_MAX 255
#define REFERENCE_SIZE (sizeof "SO::" + 2 * NAME_BYTES_MAX)
#define DOCUMENT_BYTES_MAX (50 * 1024)
#define DOCUMENTS_MAX 1000

/* An id or a kind. One that passes needs no escaping in JSON, and fits in a list with commas. */
bool check_name(struct request *request, const char *field, const char *text, size_t most);

/* The text of an object, in the request's arena. NULL gives `{}`. */
bool read_data(struct request *request, const char *field, const json_t *value, size_t most,
               struct slice *text);

/* In the request's arena. A NULL collection makes a user's. */
const char *document_reference(struct request *request, const char *collection, const char *id);

/* Writes the object without its closing brace. */
void document_write_open(GString *out, const struct document *document);

/* By reference. The value is the JSON text, whose length is `size`. */
extern const struct object_type document_objects;

/* Ends the request: makes one write if `checked`, and replies with the document unless that deleted it. */
void document_submit(struct request *request, bool checked, enum document_write write,
                     const struct document *document);

/* For request_read. Makes the document the reply, or sets `err`. */
bool document_reply_with_one(struct request *request, struct db *db, const char *reference);

/* An array of those that exist. Each reference is `prefix` and an item of `names`. */
void document_write_found(struct db *db, GString *out, const char *prefix, const char *const *names);

/* Ends the request: runs `read` unless the `authorize` hook refuses the caller. */
void document_read(struct request *request, void (*read)(struct request *request, struct db *db));

#define ARG_DATA(needed, text)                                          \
    {                                                                   \
        "data", ARG_JSON, IN_FIELD, .doc = (text), .required = (needed) \
    }
