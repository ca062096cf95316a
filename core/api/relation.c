/* Blocks and mutes. */
#include "api/access.h"
#include "base/json.h"
#include "store/relations.h"

enum { USER, TARGET };
enum { LIMIT = 1, OFFSET };

/* The commands of one kind differ from the other's only in name. */
static enum relation_kind kind_of(const struct request *request)
{
    return strstr(request->command->name, "block") != NULL ? RELATION_BLOCK : RELATION_MUTE;
}

static bool relate(struct request *request, struct change *change)
{
    const char *user = request->args[USER].text;
    /* Callers often have an actor to hand rather than a bare id. */
    const char *target = config_author(request->config, request->args[TARGET].text);

    if (!access_is_user(request, user))
        return false;
    if (*target == '\0' || strcmp(user, target) == 0)
        return fail_field(&request->err, "target", "must be another user");
    change_relate(change, &(struct relation){ .user = user, .kind = kind_of(request), .target = target },
                  request->command->method == METHOD_POST);
    return true;
}

static void write_relation(void *context, const struct relation *relation)
{
    GString *out = context;

    reply_next_item(out);
    append_text(out, "{\"target\":");
    json_write_string(out, slice_of(relation->target));
    append_text(out, ",\"created_at\":");
    reply_write_time(out, relation->created_at);
    append_text(out, "}");
}

static void list(struct request *request, struct db *db)
{
    const struct arg_value *args = request->args;

    if (!access_is_user(request, args[USER].text))
        return;
    GString *out = request_member(request, "results");
    append_text(out, "[");
    relations_list(db, args[USER].text, kind_of(request), args[OFFSET].integer, args[LIMIT].integer,
                   write_relation, out);
    append_text(out, "]");
}

#define ARG_USER                                                       \
    {                                                                  \
        "user", ARG_TEXT, IN_PATH, .doc = "The user's id.", .max = 255 \
    }
#define ARG_TARGET(where)                                                                        \
    {                                                                                            \
        "target", ARG_TEXT, (where), .doc = "The other user's id.", .required = true, .max = 255 \
    }
#define RELATION_COMMANDS(verb, effect)                                                              \
    { .name = "user." verb,                                                                          \
      .summary = (effect),                                                                           \
      .write = relate,                                                                               \
      .method = METHOD_POST,                                                                         \
      .paths = { "user/{user}/" verb "s" },                                                          \
      .resource = "users",                                                                           \
      .user_act = ACT_EDIT,                                                                          \
      .args = { ARG_USER, ARG_TARGET(IN_FIELD) } },                                                  \
        { .name = "user.un" verb,                                                                    \
          .summary = "Lift a " verb ".",                                                             \
          .write = relate,                                                                           \
          .method = METHOD_DELETE,                                                                   \
          .paths = { "user/{user}/" verb "s/{target}" },                                             \
          .resource = "users",                                                                       \
          .user_act = ACT_EDIT,                                                                      \
          .args = { ARG_USER, ARG_TARGET(IN_PATH) } },                                               \
    {                                                                                                \
        .name = "user." verb "s", .summary = "List a user's " verb "s, newest first.", .read = list, \
        .method = METHOD_GET, .paths = { "user/{user}/" verb "s" }, .resource = "users",             \
        .user_act = ACT_READ, .args = {                                                              \
            ARG_USER,                                                                                \
            ARG_LIMIT(1000),                                                                         \
            ARG_OFFSET(100000000)                                                                    \
        }                                                                                            \
    }

const struct command relation_commands[] = {
    RELATION_COMMANDS("block", "Hide two users from each other everywhere."),
    RELATION_COMMANDS("mute", "Hide a user from what this one follows and is notified of."),
    { 0 },
};
