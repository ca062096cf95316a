/* The settings of freshet.lua, checked. Immutable once loaded, so any thread may read them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum group_kind { GROUP_FLAT, GROUP_AGGREGATED, GROUP_NOTIFICATION };

/* Which user tokens may do something. */
enum audience { AUDIENCE_SERVER, AUDIENCE_OWNER, AUDIENCE_ANY };

struct group {
    const char *name;
    enum group_kind kind;
    enum audience read;
    enum audience write;
    const char *own;             /* the flat group whose feed of the same id is always included, or NULL */
    int inbox;                   /* entries kept in memory for one feed */
    int window;                  /* the newest visible entries that are grouped or ranked */
    const struct format *format; /* NULL if it is flat */
    int depth;                   /* 0 for no limit, as are the next two */
    int64_t max_age;             /* microseconds */
    int followers_see_last;      /* at most 1000 */
};

struct config {
    size_t memory;
    const char *data; /* an absolute path, or NULL; the command line overrides these three */
    const char *http; /* HOST:PORT */
    const char *tcp;
    bool watch;
    const struct group *groups; /* sorted by name */
    size_t group_count;
    const char *const *author_prefixes; /* ends with NULL */
    int64_t script_time;                /* microseconds of CPU for one call of a hook */
    size_t script_memory;               /* bytes for all scripts together */
};

const struct config *config_ref(const struct config *config);
void config_unref(const struct config *config);

/* The group of `feed`, which is a feed's name or a group's; NULL if it is not configured. */
const struct group *config_group(const struct config *config, const char *feed);

/* The actor less its prefix. Points into `actor`. */
const char *config_author(const struct config *config, const char *actor);
