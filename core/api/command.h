/* The command table. HTTP routing, the Redis protocol, access checks and the reference all read it. */
#pragma once

#include "base/text.h"

#define API_PREFIX "/api/v1.0/"
#define IDEMPOTENCY_OPTION "idempotency_key" /* of every TCP command; HTTP has a header */
#define ARGS_MAX 32
#define PATHS_MAX 2

struct change;
struct db;
struct request;

enum arg_type { ARG_TEXT, ARG_FEED, ARG_INTEGER, ARG_FLAG, ARG_LIST, ARG_JSON };

/* Where HTTP carries an argument. On TCP the required ones come first, in order, and the rest as NAME value.
 */
enum arg_place {
    IN_QUERY,
    IN_PATH,  /* always required */
    IN_FIELD, /* a member of the body */
    IN_BODY,  /* the whole body; always required */
};

struct arg {
    const char *name;
    enum arg_type type;
    enum arg_place place;
    const char *doc;
    const char *alias; /* another spelling */
    bool required;
    bool carried; /* repeated in `next` */

    /* An integer lies between 0 and `max`. A list has at most `max` items, and a text that many bytes. */
    int64_t max;
    int64_t fallback;
    bool clamps; /* a larger integer means `max` */
};

enum method { METHOD_GET, METHOD_POST, METHOD_PUT, METHOD_DELETE };

/* What a user token does to a feed. If a command's first argument is a feed, it is checked before the
 * command runs; the command checks any others. */
enum act {
    ACT_NONE, /* closed to user tokens */
    ACT_READ,
    ACT_ADD,
    ACT_REMOVE,
    ACT_FOLLOW,  /* change what the feed follows, or who follows it */
    ACT_FOLLOWS, /* list or count those */
    ACT_EDIT,
};

struct command {
    const char *name; /* on TCP, in lower case */
    const char *summary;

    /* One of these three. `write` fills a change that is then committed, and `read` runs as request_read has
     * it; the reply is what they wrote to the request. `run` ends the request itself. */
    bool (*write)(struct request *request, struct change *change);
    void (*read)(struct request *request, struct db *db);
    void (*run)(struct request *request);

    /* Below API_PREFIX unless they start with a slash. {group}/{id} fills one argument, and {name*} takes
     * the rest. A command with an `enrich` argument also answers under enrich/. */
    enum method method;
    const char *paths[PATHS_MAX];
    struct arg args[ARGS_MAX];

    const char *resource; /* that a server token must cover */
    enum act user_act;
    bool checks_scope;          /* it names its feeds in options, and checks a scoped token itself */
    bool submits_at_once;       /* its `run` hands a change to the writer before it returns */
    bool may_be_public;         /* it runs without a token too, and then decides for itself */
    const char *writes_with[2]; /* options that make a GET write */
};

/* Each resource's file has a list, ending with a NULL name. Where two paths fit, the earlier wins. */
extern const struct command *const command_lists[];

#define for_each_command(command)                                                     \
    for (const struct command *const *list_ = command_lists; *list_ != NULL; list_++) \
        for (const struct command *(command) = *list_; (command)->name != NULL; (command)++)

/* In any letter case. NULL if there is none. */
const struct command *command_named(struct slice name);

/* The index of the argument with this name or alias, in any letter case, or -1. */
int command_arg_index(const struct command *command, struct slice name);

/* Whether a run of these in a pipeline keeps its order without each waiting for the last. */
static inline bool command_overlaps(const struct command *command)
{
    return command->method == METHOD_GET || command->write != NULL || command->submits_at_once;
}

/* Whether these words of a TCP command have one of its `writes_with` or an idempotency key, so that it must
 * run alone. */
bool command_writes_with(const struct command *command, const struct slice *words, size_t count);

static inline bool arg_is_required(const struct arg *arg)
{
    return arg->required || arg->place == IN_PATH || arg->place == IN_BODY;
}

#define ARG_THE_FEED                                               \
    {                                                              \
        "feed", ARG_FEED, IN_PATH, .doc = "The feed, as group:id." \
    }
#define ARG_THE_BODY(text)                       \
    {                                            \
        "body", ARG_JSON, IN_BODY, .doc = (text) \
    }
#define ARG_LIMIT(most)                                                                                   \
    {                                                                                                     \
        "limit", ARG_INTEGER, .doc = "How many to return.", .max = (most), .fallback = 25, .clamps = true \
    }
#define ARG_OFFSET(most)                                                 \
    {                                                                    \
        "offset", ARG_INTEGER, .doc = "How many to skip.", .max = (most) \
    }
