/* A running freshet without its listeners: what the server and the offline commands both open. */
#pragma once

#include "api/credentials.h"
#include "api/reload.h"
#include "api/token.h"
#include "feed/engine.h"

#define FRESHET_VERSION "0.1.0"

/* The most activities, and follows, that one replay takes. */
#define REPLAY_MAX 100000

struct api {
    struct engine *engine;
    struct policy *policy;
    struct host host;
    char *config_path;
    char *data_folder;
    struct credentials credentials;
    struct token_verifier tokens;
    size_t requests_in_flight;
    struct table last_editings; /* for each activity being edited, the last in line */
    struct table last_postings; /* likewise for adds that may replace one */
    bool serving;               /* false for the offline commands */
    bool freezes_clock;         /* for tests */
    bool stopping;              /* long work should give up */
    struct reloads reloads;
    const struct config *rehearsed; /* while hooks that are not live run, the settings that go with them */
    struct worker *worker;          /* of notifications; NULL in an offline import */
    GQueue claimers;                /* applications that are claiming notifications, which take turns */
    struct live *live;              /* the server's live streams; NULL offline */

    /* Values that their activity's type does not declare. */
    int64_t undeclared_values;
    GHashTable *undeclared_logged;
};

/* Loads the configuration and scripts, and opens nothing. A NULL path means the shipped configuration. */
struct api *api_new(const char *config_path, struct error *err);

/* Chooses the folder: `folder` unless it is NULL, else the configuration's, else the default. */
void api_choose_folder(struct api *api, const char *folder);

/* The same choice, with no api. It loads the configuration only if `folder` is NULL, so a broken one does not
 * stand between the command line and a running server. The caller frees the result. */
char *api_find_folder(const char *folder, const char *config_path, struct error *err);

/* Opens the store in the chosen folder. Fails with ERROR_CONFLICT if another process has it. */
bool api_open(struct api *api, struct event_base *base, struct error *err);

/* Whether no request, write or read is under way. */
bool api_is_idle(const struct api *api);

/* It must be idle. */
void api_free(struct api *api);
