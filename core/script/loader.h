/* Reads Lua files, as text only, and runs each with globals and modules of its own.
 *
 * A file is read once and its text kept, so a script can be started afresh whatever is on disk by then. */
#pragma once

#include "base/clock.h"
#include "script/policy.h"
#include "script/sandbox.h"

struct source {
    char *path;  /* absolute */
    char *label; /* its name in messages */
    char *text;
    size_t length;
};

struct loader {
    struct sandbox *sandbox;
    char *folder; /* where relative paths start, and where `require` looks */
    char *home;
    struct host host;
    GPtrArray *sources;
    GPtrArray *paths; /* of the sources, ending with NULL */
    GPtrArray *tried; /* if set, gets a copy of each path that is asked for */
};

/* CPU time for running one file. */
#define LOAD_TIME (SECOND / 2)

/* With a sandbox that has the library and the `freshet` module, and is marked as loading. */
struct loader *loader_new(const char *folder, const struct host *host, struct error *err);
void loader_free(struct loader *loader);

/* The source lives as long as the loader. */
const struct source *loader_read(struct loader *loader, const char *path, struct error *err);

/* Pushes new globals: the library, `freshet` and `require`. */
void loader_push_globals(lua_State *lua, struct loader *loader);

/* Runs `source` with the globals on top of the stack, and replaces them with what it returns. */
void loader_run(lua_State *lua, const struct source *source);

/* Puts the file before an error about something that it returned, with the line where the keys of the error's
 * field are written, if they are. Returns false. */
bool source_blame(const struct source *source, struct error *err);
