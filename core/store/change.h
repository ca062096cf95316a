/* A write, as a self-contained list of operations with their ids, times and preconditions filled in.
 *
 * The writer applies a change whole or not at all. Applying one runs no Lua and reads no clock. What it did
 * comes back as events, which are all that the caches ever learn of writes. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/record.h"
#include "store/db.h"

enum event_kind {
    EVENT_ENTRY,    /* an entry of feed `name` came, changed or went */
    EVENT_BURIAL,   /* feed `name` got a tombstone for `key` */
    EVENT_FEED,     /* the counts, windows or tombstones of feed `name` changed */
    EVENT_ACTIVITY, /* the activity at `key` was written */
    EVENT_OBJECT,   /* the object called `name` changed */
    EVENT_DUE, /* a notification of method `name` falls due; with no name, there is a broadcast or withdrawal
                  to work on */
};

/* The small things, other than activities, that reads look up by name. */
enum object_kind {
    OBJECT_HIDDEN_USERS,     /* by reader */
    OBJECT_DOCUMENT,         /* a user or a collection's entry, by reference */
    OBJECT_REACTION,         /* by id */
    OBJECT_REACTION_COUNTS,  /* of an activity, by reference */
    OBJECT_LATEST_REACTIONS, /* this and the next four, by reaction_list_name */
    OBJECT_LATEST_REACTIONS_DEEP,
    OBJECT_OWN_REACTIONS,
    OBJECT_CHILDREN,
    OBJECT_CHILDREN_DEEP,
    OBJECT_MARKS, /* what was seen and read, by feed */
};

/* How an activity stands in a feed. */
struct standing {
    bool present;
    bool reaches;
    int64_t arrived; /* meaningful only if it reaches followers */
};

struct change_event {
    struct change_event *next;
    enum event_kind kind;
    const char *name;
    struct key key;
    union {
        struct {
            bool present;
            bool reaches;
            bool late;
            int64_t arrived;
            struct standing was;
        } entry;
        struct {
            int64_t followers;
            int64_t following;
            bool sources_changed;
        } feed;
        struct {
            const struct record *created; /* NULL if the activity existed */
            const struct record *erased;  /* NULL if it still does */
        };
        enum object_kind object;
        int64_t due;
    };
};

/* A change while it is being applied. */
struct txn {
    struct db *db;
    struct change *change;
    struct table feeds; /* the rows touched, written back when the change ends */
    struct key created; /* the activity last put, if it was new; else KEY_BOTTOM */
    bool ringing;       /* the entry being placed is a notification's own */
};

/* The first member of each kind of operation. `apply` returns false to refuse the whole change. */
struct op {
    struct op *next;
    bool (*apply)(struct txn *txn, struct op *op, struct error *err);
    bool never_refuses; /* a change of only such needs no savepoint, which copies each page that it touches */
};

struct change {
    struct arena arena; /* holds the operations, all that they point to, and the events */
    int64_t time;
    bool scrubs; /* for one with no operations: what was deleted before it must leave the files */
    struct op *ops;
    struct op **ops_end;
    void (*done)(struct change *change, void *context);
    void *context;

    /* The outcome: a number and events, or a refusal. */
    int64_t number;
    struct change_event *events;
    struct change_event **events_end;
    struct error refusal;
    int64_t rows_written;

    struct change *next;
};

struct change *change_new(int64_t time);
void change_free(struct change *change);

/* Appends a zeroed operation of `size` bytes. */
void *change_add_op(struct change *change, size_t size,
                    bool (*apply)(struct txn *, struct op *, struct error *));

/* The same, before all the others. */
void *change_add_first_op(struct change *change, size_t size,
                          bool (*apply)(struct txn *, struct op *, struct error *));

/* `name` must live as long as the change. */
struct change_event *change_add_event(struct change *change, enum event_kind kind, const char *name);

/* Copies `name`. */
void change_touch_object(struct change *change, enum object_kind kind, const char *name);
