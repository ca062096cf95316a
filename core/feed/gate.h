/* The one place that decides what a reader sees: blocks, mutes, and the `visible` and `include` hooks. */
#pragma once

#include "feed/objects.h"

struct gate {
    struct engine *engine;
    const char *reader; /* NULL if anonymous */
    struct object *hidden_users;
};

enum passage {
    GATE_SHOWS,
    GATE_HIDES,
    GATE_FAILS, /* a hook ran over its budget, and `err` says so */
};

/* Loads the reader's blocks and mutes. Returns as objects_load does. */
bool gate_open(struct gate *gate, struct engine *engine, const char *reader,
               void (*done)(void *context, const struct read_job *job), void *context);

/* For opening many with one load: the gate is open once its `hidden_users`, if any, is loaded. */
void gate_prepare(struct gate *gate, struct engine *engine, const char *reader);
void gate_close(struct gate *gate);

/* Whether it would show everything. */
bool gate_is_idle(const struct gate *gate);

/* Whether a block, in either direction, stands between the reader and this user. */
bool gate_blocks_user(const struct gate *gate, const char *user);

bool gate_mutes_user(const struct gate *gate, const char *user);

/* Whether the reader may see the activity at all. */
enum passage gate_check(const struct gate *gate, const struct record *activity, struct error *err);

/* Whether it belongs in `feed` by one route. `follow` is NULL for the feed's own entries. */
enum passage gate_check_route(const struct gate *gate, const struct record *activity, const char *feed,
                              const struct group *group, const struct follow_facts *follow,
                              struct error *err);
