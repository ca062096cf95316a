/* The queue: one row for each user and method, whatever became of it.
 *
 *   scheduled --claim--> sending --> sent
 *      |  ^-----retry-------+------> failed --asked to--> scheduled
 *      +--> cancelled
 *
 * A row has a `due` time while it is scheduled or sending. Each move raises its `version`, and the worker
 * moves only the version that it judged: so a cancel that is acknowledged first always wins. */
#pragma once

#include "store/follows.h"

#include <jansson.h>

#define BELL_GROUP "notification"

/* In place of a due time. */
#define DUE_CLAIMED 9000000000000000000 /* this process is sending it */
#define DUE_HELD 9000000000000000001    /* its reason is not declared */

#define BUNDLE_MAX 1000 /* rows in one message */

/* Stored, so the values are fixed. */
enum notification_status { STATUS_SCHEDULED, STATUS_SENDING, STATUS_SENT, STATUS_CANCELLED, STATUS_FAILED };

struct notification {
    int64_t id;
    int64_t version;
    enum notification_status status;
    int64_t scheduled_for;
    int64_t sent_at; /* or 0 */
    int64_t created_at;
    int64_t updated_at;
    int64_t attempts;
    int64_t attempts_max;
    int64_t event;       /* the first id among the rows that one notice made for the user */
    int64_t message;     /* the id of the first row that it was claimed with, or 0 */
    struct key activity; /* KEY_BOTTOM for none */
    bool critical;
    const char *user;
    const char *sender; /* or NULL, as are the next three */
    const char *key;
    const char *bundle;  /* shared by rows that go as one message */
    const char *revoked; /* why it was cancelled, if that came while it was being sent */
    const char *reason;
    const char *method;
    const char *detail;
    struct slice attributes;
};

typedef void notification_handler(void *context, const struct notification *row);

struct notification *notification_copy(struct arena *arena, const struct notification *row);

/* ---- notifications.c: reads */

/* Zero, NULL and KEY_BOTTOM do not filter. */
struct notification_filter {
    int64_t id;
    const char *user;
    const char *sender;
    const char *reason;
    const char *method;
    const char *key;
    unsigned statuses; /* a bit for each */
    struct key activity;
    const char *attributes; /* a JSON object */
    int64_t scheduled[2];   /* from and to */
    int64_t sent[2];
    int64_t below;
};

/* Newest first. */
void notifications_list(struct db *db, const struct notification_filter *filter, int64_t limit,
                        notification_handler *found, void *context);

/* Longest due first. Broadcasts' rows are `bulk`, and queue apart so that they hold up no others. */
void notifications_read_due(struct db *db, const char *method, bool bulk, int64_t now, int64_t limit,
                            notification_handler *found, void *context);
void notifications_read_bundle(struct db *db, const char *bundle, int64_t now, notification_handler *found,
                               void *context);

/* The first due time after `now`; DUE_CLAIMED or more if there is none. */
int64_t notifications_next_due(struct db *db, const char *method, int64_t now);

/* The first method after `after` that has rows waiting, or NULL. The caller frees it. */
char *notifications_next_method(struct db *db, const char *after);

/* The entry of the user's bell that stands for the row's event, and the change that put it there. */
bool notification_find_bell_entry(struct db *db, const struct notification *row, struct key *key,
                                  int64_t *arrived);

/* ---- notification_adds.c */

/* How a row is made for one method. */
struct row_plan {
    const char *method;
    const char *bundle; /* rows of one user and method that have the same go together; NULL for none */
    int64_t delay;
    int64_t digest; /* minutes after the user's midnight, or -1 */
    int64_t attempts_max;
    const char *throttle; /* what the throttle counts, besides the user; NULL for none */
    int64_t throttle_max;
    int64_t throttle_per;
};

struct posting {
    const char *user; /* this or `followers` */
    const char *followers;
    const char *sender;
    const char *key;
    const char *reason;
    const char *only_method; /* what a broadcast remembers in place of its plans; may be NULL */
    struct slice attributes;
    int64_t scheduled_for;
    struct key activity;
    struct key cause; /* one cause tells a user once for each reason; KEY_BOTTOM for none */
    bool critical;
    const enum follow_outcome *only_if_new; /* of an earlier operation, or NULL */
    struct row_plan *plans;
    size_t plan_count;
};

struct posted {
    struct notification **rows;
    size_t count;
};

/* With `echoes`, the result has the rows once the change is done. */
const struct posted *change_post(struct change *change, const struct posting *posting, bool echoes);

/* The unfinished broadcast that has waited longest for a turn, among the JSON array `reasons`. Its posting
 * has no plans, and its text is put in `arena`. Returns its id, or 0. */
int64_t broadcast_read_next(struct db *db, const char *reasons, struct arena *arena, struct posting *posting);

/* Makes the rows for the next few followers. */
void change_expand_broadcast(struct change *change, int64_t id, const struct posting *posting);

/* For operations: lists an entry that was added straight to a bell. */
void notifications_note_entry(struct txn *txn, const char *feed, struct key key);

/* ---- notification_moves.c */

struct row_move {
    int64_t id;
    int64_t version;
    enum notification_status status;
    int64_t due; /* if it is scheduled or sending */
    const char *detail;
    const char *user;
    const char *method;
    int64_t message;     /* for a claim */
    bool bundled;        /* a claim of several rows */
    struct record *bell; /* for a row that is sent by in_app; in the change's arena */
    const char *bell_foreign_id;
    bool made; /* the outcome: false if the row had changed */
};

const struct row_move *change_move_notification(struct change *change, const struct row_move *move);

/* What became of the rows that change number `claim` claimed together with row `first`. */
struct report {
    int64_t first;
    int64_t claim;
    enum notification_status status; /* STATUS_SCHEDULED to try again */
    int64_t retry_after;
    const char *detail;
};

/* This and the next two count rows, for when the change is done. */
const int64_t *change_report(struct change *change, const struct report *report);

/* Uses `id`, `key`, `user`, `sender`, `reason` and `method`; one of the first three must be set. */
const int64_t *change_cancel_notifications(struct change *change, const struct notification_filter *filter,
                                           const char *detail);

/* The failed rows of the message that has row `id`, or else all those of the method. */
const int64_t *change_retry_notifications(struct change *change, int64_t id, const char *method);

/* Makes due the rows held for the reasons in the JSON array, and with `claims` those that an earlier process
 * was sending. */
bool notifications_need_release(struct db *db, const char *reasons, bool claims);
void change_release_notifications(struct change *change, const char *reasons, bool claims);

/* Whether a deleted subject has rows left to withdraw, and the next slice of them. */
bool withdrawals_pending(struct db *db);
void change_continue_withdrawals(struct change *change);

/* ---- For operations */

/* False if there was nothing left to do. */
bool withdrawals_continue(struct txn *txn);

void broadcast_finish(struct txn *txn, int64_t id);
void notifications_wake(struct txn *txn, const char *method, int64_t due);

/* Cancels what waits on an activity or reaction that is gone, and takes what was delivered out of bells. */
void notifications_withdraw(struct txn *txn, struct key subject);

/* The same, and drops the attributes of the rows that it caused, which may quote it. */
void notifications_forget(struct txn *txn, struct key cause);

void notifications_reconsider(struct txn *txn, const char *user, const json_t *preferences);
void notifications_cancel_between(struct txn *txn, const char *user, const char *sender, const char *detail);

void broadcasts_erase(struct txn *txn, const char *feed);

/* Deletes up to `limit` of those to or from the user. Returns how many. */
int64_t notifications_erase_user(struct txn *txn, const char *user, int64_t limit);

#define REFUSED_BY_PREFERENCE "turned off by the user's preferences"
#define BLOCKED_DETAIL "one of the two users has blocked the other"
#define MUTED_DETAIL "the user has muted the sender"
#define DELETED_DETAIL "its subject was deleted"
#define QUIET_DETAIL "put off by quiet hours"

/* The values of a JSON object that can be searched, as rows of (key, text). */
#define SEARCHABLE(object)                                                                                  \
    "(SELECT key, iif(type IN ('true', 'false'), type, CAST(value AS TEXT)) AS text FROM json_each(" object \
    ")"                                                                                                     \
    " WHERE type NOT IN ('object', 'array', 'null'))"
