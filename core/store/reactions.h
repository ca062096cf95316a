/* Reactions, and their counts by kind. A reaction's subject is the reference of what it answers:
 * `SA:<activity id>`, or `SR:<parent's id>`. Ids, kinds and users hold no spaces. */
#pragma once

#include "store/entries.h"

#define REACTION_LEVELS 3
#define REACTION_KINDS_MAX 100 /* on one subject */
#define REACTION_KINDS_PER_USER_MAX 10
#define LIST_NAME_SIZE 640

struct reaction {
    int64_t created_at; /* a stamp, so no two share one: it is also the position in every list */
    int64_t updated_at;
    int64_t deleted_at; /* 0 unless it is soft-deleted */
    int64_t level;      /* from 1 */
    int64_t tag;        /* with `created_at`, the key of the activity that it puts in feeds */
    const char *id;
    const char *subject;
    const char *kind;
    const char *user;
    const char *activity_id;

    /* JSON. Only `data` and `children_counts` are never empty. */
    struct slice data;
    struct slice target_feeds; /* those that the caller named */
    struct slice feeds;        /* those, and the ones that scripts added */
    struct slice extra_data;
    struct slice children_counts;
};

typedef void reaction_handler(void *context, size_t index, const struct reaction *reaction);

struct reaction *reaction_copy(struct arena *arena, const struct reaction *reaction);

/* The parent's id, or "". */
const char *reaction_parent(const struct reaction *reaction);

/* Always false. */
bool reaction_fail_missing(struct error *err, const char *id);

/* ---- Reads. Each is one query, however many things it is asked for, and a seek for each row that it gives.
 */

/* Soft-deleted ones too. */
void reactions_read(struct db *db, const char *const *ids, size_t count, reaction_handler *found,
                    void *context);

/* A copy in `arena`, or NULL. */
struct reaction *reaction_find(struct db *db, const char *id, struct arena *arena);

/* `counts` is a JSON object from kind to number. */
void reaction_counts_read(struct db *db, const char *const *subjects, size_t count,
                          void (*found)(void *context, size_t index, struct slice counts), void *context);

/* Names the reactions to a subject: all, those of a kind, or those of a kind by a user. */
void reaction_list_name(char name[LIST_NAME_SIZE], const char *subject, struct slice kind, const char *user);

/* The newest `depth` of each list, newest first. The names must all have the same parts. */
void reactions_read_newest(struct db *db, const char *const *names, size_t count, int64_t depth,
                           reaction_handler *found, void *context);

struct reaction_listing {
    const char *subject; /* this, `user` or both */
    const char *user;
    const char *kind; /* or NULL */
    int64_t oldest;   /* positions, inclusive */
    int64_t newest;
    bool ascending;
    int64_t limit;
};

void reactions_list(struct db *db, const struct reaction_listing *listing, reaction_handler *found,
                    void *context);

/* The ids of a user's reactions, soft-deleted ones too, oldest first. This one sorts them all. */
void reactions_list_ids(struct db *db, const char *user, void (*found)(void *context, const char *id),
                        void *context);

/* ---- Writes */

/* What holds a reaction's places under the caps of store/quotas.h. No activity has this key. */
static inline struct key reaction_cap_key(const struct reaction *reaction)
{
    return (struct key){ reaction->created_at, -1 };
}

/* Refused if the id is taken or the parent is gone. */
void change_add_reaction(struct change *change, const struct reaction *reaction);

/* Updates or restores. Refused with ERROR_CONFLICT unless `previous` is still what is stored. The reaction's
 * activity leaves the feeds that are not in `feeds`. */
void change_replace_reaction(struct change *change, const struct reaction *reaction,
                             const struct reaction *previous, struct names feeds);

/* ---- For the operations of store/erasure.h */

void reaction_soft_delete(struct txn *txn, const struct reaction *reaction);

/* These erase reactions whole: their children, their counts and their activities in feeds. Each reaction
 * lowers `left`, and they stop at 0. If any is left, they have finished; the first also says so. */
bool reaction_erase(struct txn *txn, const struct reaction *reaction, int64_t *left);
void reactions_erase_created_at(struct txn *txn, int64_t created_at, int64_t *left);
void reactions_erase_by_user(struct txn *txn, const char *user, int64_t *left);
void reactions_erase_of_activity(struct txn *txn, struct key activity, int64_t *left);
