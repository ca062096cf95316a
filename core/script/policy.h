/* The operator's configuration and scripts, loaded into one sandboxed Lua state.
 *
 * Hooks get copies and answer with a decision; the caller does the writing, so a hook can be stopped at any
 * point with nothing to undo. A policy may be loaded on any thread, and is then used by one at a time. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/record.h"
#include "script/config.h"
#include "script/reasons.h"
#include "script/types.h"

#include <jansson.h>

struct policy;

/* A function of the `freshet` module that the layers above provide. */
struct host_function {
    const char *name;
    /* `args` is an array. Returns a new reference (null is nil), or NULL with `err` set, which throws. */
    json_t *(*call)(void *context, const json_t *args, struct error *err);
};

struct host {
    const char *home;                      /* the folder with the shipped scripts/ and plugins/ */
    const struct host_function *functions; /* ends with a NULL name; callable from hooks, not while loading */
    void *context;
};

/* On failure the error names the file, the line and the fix. */
struct policy *policy_load(const char *config_path, const struct host *host, struct error *err);

/* Also adds to `tried`, unless it is NULL, a copy of each path that it asks for, even if the load fails. */
struct policy *policy_load_noting(const char *config_path, const struct host *host, GPtrArray *tried,
                                  struct error *err);
void policy_free(struct policy *policy);

const struct config *policy_config(const struct policy *policy);

/* Every file that the load read, ending with NULL. */
const char *const *policy_files(const struct policy *policy);

/* Each script with its options, and the calls, time, failures and last error of each of its hooks. */
json_t *policy_report(const struct policy *policy);

enum hook {
    HOOK_AUTHORIZE,
    HOOK_ON_ACTIVITY,
    HOOK_ON_FOLLOW,
    HOOK_FANOUT,
    HOOK_VISIBLE,
    HOOK_INCLUDE,
    HOOK_GROUP,
    HOOK_ON_REACTION,
    HOOK_COUNT
};

bool policy_defines(const struct policy *policy, enum hook hook);

/* ---- Hooks that answer yes or no. One that throws answers VERDICT_NO. `err` is filled when one throws or
 * runs over its budget, and is otherwise untouched. */

enum verdict { VERDICT_NONE, VERDICT_YES, VERDICT_NO, VERDICT_OVER_BUDGET };

struct access_facts {
    const char *user;
    const json_t *claims;
    const char *command; /* its name on TCP, in lower case */
    const char *action;  /* "read", "add", "remove", "follow", "follows" or "edit" */
    const char *feed;    /* NULL if the action is not on a feed */
};

struct feed_facts {
    const char *name;
    int64_t followers;
    int64_t following;
};

struct follow_facts {
    const char *source; /* the follower */
    const char *target;
    struct slice data; /* a JSON object, or empty */
    const char *user;  /* the user token's user, or NULL */
    bool imported;
};

enum verdict policy_authorize(struct policy *policy, const struct access_facts *access, struct error *err);

/* `reader` is NULL for an anonymous one. */
enum verdict policy_visible(struct policy *policy, const struct record *activity, const char *reader,
                            struct error *err);

/* `follow` is NULL for the feed's own entries. */
enum verdict policy_include(struct policy *policy, const struct record *activity, const char *feed,
                            const struct follow_facts *follow, struct error *err);

/* VERDICT_YES if a script named the activity's group, which is then in `key`. */
enum verdict policy_group(struct policy *policy, const struct record *activity, const char *feed,
                          GString *key, struct error *err);

/* True to push. With no answer it pushes; after a failure it pulls. */
bool policy_pushes(struct policy *policy, const struct feed_facts *feed);

/* ---- Hooks on writes. They return false with ERROR_INPUT for a `reject`, ERROR_INTERNAL for a throw or a
 * malformed answer, and ERROR_UNAVAILABLE when over budget. */

#define UNDECIDED (-1)

struct notices {
    struct notice_terms *items;
    size_t count;
};

struct follow_decision {
    int64_t cap;     /* the lowest that any script gave, or UNDECIDED */
    int64_t history; /* likewise */
    bool pending;
    struct notices notices; /* valid until the next call */
};

bool policy_on_follow(struct policy *policy, const struct follow_facts *follow,
                      struct follow_decision *decision, struct error *err);

struct follow_effect {
    const char *source;
    const char *target;
    int64_t history; /* or UNDECIDED */
};

struct limit_effect {
    const char *key;
    int64_t max;
    int64_t per;         /* microseconds; 0 caps the activities that are in a feed at one time */
    const char *message; /* or NULL */
};

/* Feed names here are valid, and of configured groups. */
struct effects {
    json_t *set; /* custom fields to store, where null removes one; NULL if none; the caller releases it */
    const char **to;
    size_t to_count;
    struct follow_effect *follows;
    size_t follow_count;
    struct limit_effect *limits;
    size_t limit_count;
    struct notices notices;
    struct recall *recalls;
    size_t recall_count;
};

/* `previous` is what the activity replaces, or NULL. An edit has its version, and an add has none. The arrays
 * and strings of `effects` are put in `arena`. */
bool policy_on_activity(struct policy *policy, const struct record *activity, const struct record *previous,
                        const char *feed, struct arena *arena, struct effects *effects, struct error *err);

/* `activity` is NULL if the reaction's is not stored. Otherwise as policy_on_activity. */
bool policy_on_reaction(struct policy *policy, const json_t *reaction, const struct record *activity,
                        struct arena *arena, struct effects *effects, struct error *err);

/* ---- Rankings */

struct ranking {
    bool needs_reactions;
};

struct ranking_facts {
    const char *name;
    const char *feed;
    const char *reader; /* NULL for an anonymous one */
    int64_t now;
    const json_t *vars; /* the request's, or NULL */
    bool keeps_vars;    /* whether the score's own are wanted */
};

struct ranked_item {
    const struct record *activity;
    const char *origin;     /* the caller's own */
    struct slice reactions; /* a JSON object of counts by kind, or empty */

    /* The outcome. */
    double score;
    json_t *vars; /* the caller releases it, even after a failure */
};

/* Fails with ERROR_NO_RANKING. */
const struct ranking *policy_find_ranking(const struct policy *policy, const char *name, struct error *err);

/* Scores all the items within one call's budget. Fails as policy_find_ranking does, with ERROR_RANKING for a
 * throw or a bad score, and with ERROR_UNAVAILABLE when over budget. */
bool policy_rank(struct policy *policy, const struct ranking_facts *facts, struct ranked_item *items,
                 size_t count, struct error *err);

/* ---- Types */

bool policy_has_types(const struct policy *policy);

/* NULL if no script declares the verb or "*". */
const struct activity_type *policy_type(const struct policy *policy, const char *verb);

/* A new reference to a value of the field's type, or to null for no answer. Fails as the write hooks do. */
json_t *policy_compute(struct policy *policy, const struct field *field, const struct record *activity,
                       struct error *err);

/* ---- Endpoints: other forms of a page, which the caller has already read through the gate. */

#define CONTENT_TYPE_SIZE 128

bool policy_has_endpoint(const struct policy *policy, const char *name);

/* Whether it needs no credentials on groups that anyone may read. */
bool policy_endpoint_is_public(const struct policy *policy, const char *name);

/* `request` is {feed: {name, group, id}, reader, activities, next, path}. Appends to `body`. The content type
 * is safe in a header. Fails as the write hooks do, or with ERROR_NOT_FOUND. */
bool policy_endpoint(struct policy *policy, const char *name, const json_t *request, GString *body,
                     char content_type[CONTENT_TYPE_SIZE], struct error *err);
