/* Inside a policy: its scripts, and the functions of theirs that we call. */
#pragma once

#include "script/loader.h"
#include "script/rule.h"

struct script {
    const char *name; /* as the configuration gives it */
    const struct source *source;
    json_t *declared;      /* the table that it returned */
    json_t *options;       /* checked, with the defaults filled in */
    json_t *shown_options; /* less those that may be secrets */
    int table_slot;        /* places in Lua's registry */
    int options_slot;
    GPtrArray *callbacks;
};

/* A hook, a field's `compute`, a ranking or an endpoint. */
struct callback {
    struct script *script;
    char **keys; /* from the script's table down to the function */
    char *name;  /* the keys, dotted */
    char *place; /* file:line */
    int slot;
    int answer_depth;

    uint64_t calls;
    uint64_t timed_calls;
    int64_t timed_nanoseconds;
    uint64_t failures;
    uint64_t failures_logged;
    int64_t logged_at;
    char *last_error;
};

struct policy {
    struct loader *loader;
    const struct config *config;
    json_t *settings;
    GPtrArray *scripts;
    GPtrArray *hooks[HOOK_COUNT]; /* callbacks, in the order that they run */
    GHashTable *types;            /* by verb */
    GHashTable *methods;          /* by name */
    GHashTable *endpoints;        /* by name */
    GHashTable *rankings;         /* by name */
    GHashTable *reasons;          /* by name */
    struct arena follow_notices;
    size_t memory_at_start;
    struct arena arena;
};

/* ---- script.c */

/* Runs the file, which fills in `declared`. */
struct script *script_start(struct policy *policy, const char *name, const struct source *source,
                            struct error *err);
void script_free(void *data);

/* Registers the function at `keys`, which end with NULL. It can be called once the script is bound. */
struct callback *script_add_callback(struct script *script, const char *const *keys);

/* Gives the script its options, and looks up its callbacks. */
bool script_bind(struct policy *policy, struct script *script, struct error *err);

/* Runs a job that calls the callback, under the budget of one call. Logs and counts a failure. */
bool callback_run(struct policy *policy, struct callback *callback,
                  void (*job)(lua_State *lua, void *context), void *context, struct error *err);

/* Calls with what `push` pushes, and then the script's options. Returns the answer, where nil is null, or
 * NULL after a failure, which it logs and counts. */
json_t *callback_call(struct policy *policy, struct callback *callback,
                      void (*push)(lua_State *lua, const void *facts), const void *facts, struct error *err);

/* Makes a complaint about an answer into a failure of the callback, logged and counted. Returns false. */
bool callback_blame(struct callback *callback, struct error *err);

/* ---- Each of these reads one part of `declared`. Errors name the key at fault, and not the file. */

/* Appends a rule for each option. */
bool options_declare(const struct script *script, GArray *rules, struct error *err);

/* Checks what the configuration gives at `path`, and keeps it in the script. */
bool options_accept(const struct config *config, struct script *script, const struct rule *rules,
                    json_t *given, const char *path, struct error *err);

bool types_declare(struct policy *policy, struct script *script, struct error *err);
void types_finish(struct policy *policy);

bool reasons_declare(struct policy *policy, struct script *script, struct error *err);

bool rankings_declare(struct policy *policy, struct script *script, struct error *err);

bool methods_declare(struct policy *policy, struct script *script, struct error *err);

/* Has each method check its options, and asks its concurrency. The scripts must be bound. */
bool methods_finish(struct policy *policy, struct error *err);

bool endpoints_declare(struct policy *policy, struct script *script, struct error *err);

/* Asks the endpoints whose `public` is a function. The scripts must be bound. */
bool endpoints_finish(struct policy *policy, struct error *err);

/* ---- Reading the effects in a hook's answer */

/* A new reference to a list, for a key that takes one table or several. */
json_t *effect_as_list(json_t *value);

/* A copy of an array in the arena, with room for more. */
void *effect_extend(struct arena *arena, const void *items, size_t count, size_t extra, size_t size);

bool notices_add(const struct policy *policy, struct arena *arena, json_t *given, struct notices *notices,
                 struct error *err);
bool recalls_add(struct arena *arena, json_t *given, struct effects *effects, struct error *err);
