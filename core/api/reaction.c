/* Writing reactions.
 *
 * Read the stored reaction or the parent, look up the activity, let the scripts decide, and commit. An edit
 * that another overtook starts again. */
#include "api/access.h"
#include "api/arguments.h"
#include "api/document.h"
#include "api/draft.h"
#include "api/enrichment.h"
#include "api/privacy.h"
#include "api/reaction_draft.h"
#include "store/erasure.h"

#include <sodium.h>

#define ATTEMPTS_MAX 100

enum { ID, BODY };
enum { SOFT = 1 };

enum writing_kind { ADDING, UPDATING, RESTORING };

struct writing {
    struct read_job job;
    struct request *request;
    enum writing_kind kind;
    const json_t *body;            /* NULL for a restore */
    const char *stored_id;         /* the reaction to edit, or the parent of the one to add, or NULL */
    const struct reaction *stored; /* NULL if there is none */
    struct reaction reaction;
    int attempts;

    const struct gate *gate;
    struct enrichment *enrichment;
    const struct reaction_node *node;
};

static void begin(struct writing *writing);

static void reply_with_reaction(void *context)
{
    struct writing *writing = context;
    struct request *request = writing->request;
    struct slice extra_data = writing->reaction.extra_data;

    request->reply = g_string_new(NULL);
    enrichment_write_reaction(writing->enrichment, request->reply, writing->node);
    if (json_given(writing->body, "target_feeds_extra_data") != NULL)
        append_bytes(request_member(request, "target_feeds_extra_data"), extra_data.bytes, extra_data.length);
    request_reply(request);
}

static void on_committed(struct change *change, void *context)
{
    struct writing *writing = context;
    struct request *request = writing->request;

    if (change->refusal.kind == ERROR_CONFLICT && writing->kind != ADDING &&
        ++writing->attempts < ATTEMPTS_MAX) {
        begin(writing);
    } else if (change->refusal.kind != ERROR_NONE) {
        request_end(request, &change->refusal);
    } else {
        writing->enrichment = enrichment_new(request, writing->gate, &(struct enrichment_options){ 0 });
        writing->node = enrichment_add_reaction(
            writing->enrichment, request_defer(request, g_free, shown_reaction_new(&writing->reaction)));
        rounds_run(&writing->enrichment->rounds, reply_with_reaction, writing);
    }
}

/* What the caller may not see is refused as if it were not there, where not being there is refused. */
static bool refuse_unseen(struct writing *writing)
{
    struct error *err = &writing->request->err;

    if (writing->stored_id == NULL)
        return fail(err, ERROR_NOT_ALLOWED, "user %s may not react to this activity", writing->reaction.user);
    return writing->kind == ADDING ? fail_field(err, "parent", "names no reaction")
                                   : reaction_fail_missing(err, writing->stored_id);
}

/* Like an activity's, it holds its time, so it still serves as a cursor once the reaction is gone. */
static const char *make_id(struct request *request, int64_t time)
{
    char *id = arena_alloc(&request->arena, KEY_TEXT_SIZE);
    int64_t tag = 0;

    randombytes_buf(&tag, sizeof tag);
    key_format((struct key){ time, tag & KEY_TAG_MAX }, id);
    return id;
}

static bool build(struct writing *writing, struct change *change, const struct lookup *lookup)
{
    struct request *request = writing->request;
    struct reaction *reaction = &writing->reaction;
    const struct activity *activity = lookup->fetch.count > 0 ? lookup->fetch.slots[0].activity : NULL;

    if ((lookup->fetch.count > 0 && lookup->hidden[0]) ||
        (writing->stored != NULL && gate_blocks_user(&lookup->gate, writing->stored->user)))
        return refuse_unseen(writing);
    if (reaction->level > REACTION_LEVELS)
        return fail_field(&request->err, "parent", "is already at the deepest level: reactions nest %d deep",
                          REACTION_LEVELS);
    reaction->updated_at = change->time;
    if (writing->kind == ADDING) {
        reaction->created_at = change->time;
        reaction->id = reaction->id ?: make_id(request, change->time);
    }
    return reaction_draft_write(request, change, reaction, writing->kind == ADDING ? NULL : writing->stored,
                                activity != NULL ? &activity->record : NULL);
}

static void on_looked_up(struct lookup *lookup)
{
    struct writing *writing = lookup->context;
    struct change *change = engine_change(writing->request->engine);

    writing->gate = &lookup->gate;
    request_submit(writing->request, change, build(writing, change, lookup), on_committed, writing);
}

/* A server token may react to anything, so only a script would need its activity. */
static void look_up_activity(struct writing *writing)
{
    struct request *request = writing->request;
    struct lookup *lookup = lookup_new(request);

    lookup->sees_all = access_user(request) == NULL;
    if (!lookup->sees_all || policy_defines(request->engine->policy, HOOK_ON_REACTION))
        lookup_add_id(lookup, writing->reaction.activity_id);
    lookup_start(lookup, access_user(request), on_looked_up, writing);
}

/* Leaves the feeds as they are if none are named, unless that is all that the body says: the JavaScript
 * client sends an empty list with every update. */
static bool read_targets(struct request *request, const json_t *body, bool says_more,
                         struct reaction *reaction)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct names feeds;

    if (!read_feeds(request, body, "target_feeds", TARGETS_MAX, &feeds))
        return false;
    if (feeds.count > 0)
        json_write_texts(text, feeds.items, feeds.count);
    if (feeds.count > 0 || (json_given(body, "target_feeds") != NULL && !says_more))
        reaction->target_feeds = arena_slice(&request->arena, slice_of(text->str));
    return true;
}

static bool may_add_to_targets(struct request *request, const struct reaction *reaction)
{
    json_auto_t *feeds = reaction->target_feeds.length > 0 ? json_read_own(reaction->target_feeds) : NULL;

    for (size_t i = 0; i < json_array_size(feeds); i++)
        if (!access_allows(request, ACT_ADD, json_string_value(json_array_get(feeds, i))))
            return false;
    return true;
}

/* What both an add and an update may give. The rest of `reaction` stays. */
static bool read_content(struct request *request, const json_t *body, struct reaction *reaction)
{
    const json_t *data = json_given(body, "data");
    const json_t *extra = json_given(body, "target_feeds_extra_data");
    bool touches_feeds = extra != NULL || json_array_size(json_given(body, "target_feeds")) > 0;

    return (data == NULL || read_data(request, "data", data, REACTION_BYTES_MAX, &reaction->data)) &&
           (extra == NULL || read_data(request, "target_feeds_extra_data", extra, REACTION_BYTES_MAX,
                                       &reaction->extra_data)) &&
           read_targets(request, body, data != NULL || extra != NULL, reaction) &&
           (!touches_feeds || may_add_to_targets(request, reaction));
}

static bool take_stored(struct writing *writing)
{
    struct request *request = writing->request;
    const struct reaction *stored = writing->stored;
    struct reaction *reaction = &writing->reaction;

    if (stored == NULL || (stored->deleted_at != 0 && writing->kind != RESTORING))
        return refuse_unseen(writing);
    if (writing->kind == ADDING) {
        reaction->level = stored->level + 1;
        reaction->subject = reaction_subject(request, "SR:", stored->id);
        reaction->activity_id = stored->activity_id;
        return true;
    }
    if (!access_is_user(request, stored->user))
        return false;
    if (writing->kind == RESTORING && stored->deleted_at == 0)
        return fail(&request->err, ERROR_NOT_FOUND, "the reaction \"%s\" is not soft-deleted", stored->id);
    *reaction = *stored;
    reaction->deleted_at = 0;
    return read_content(request, writing->body, reaction);
}

static void read_stored(struct read_job *job, struct db *db)
{
    struct writing *writing = (struct writing *)job;

    writing->stored = reaction_find(db, writing->stored_id, &writing->request->arena);
}

static void on_stored_read(struct read_job *job)
{
    struct writing *writing = (struct writing *)job;

    if (request_failed_in(writing->request, job))
        return;
    if (take_stored(writing))
        look_up_activity(writing);
    else
        request_fail(writing->request);
}

static void begin(struct writing *writing)
{
    writing->job = (struct read_job){ .run = read_stored, .done = on_stored_read };
    if (writing->stored_id != NULL)
        store_read(writing->request->engine->store, &writing->job);
    else
        look_up_activity(writing);
}

/* Some clients send "" for what they have no value for. */
static bool read_name(struct request *request, const json_t *body, const char *field, const char **text)
{
    if (!read_text(request, body, field, false, text))
        return false;
    *text = *text != NULL && **text != '\0' ? *text : NULL;
    return *text == NULL || check_name(request, field, *text, NAME_BYTES_MAX);
}

static bool read_user(struct request *request, const json_t *body, const char **user)
{
    if (!read_name(request, body, "user_id", user))
        return false;
    *user = *user ?: request->token->user;
    if (*user == NULL)
        return fail_field(&request->err, "user_id", "is required with a server token");
    return access_is_user(request, *user) && check_name(request, "user_id", *user, NAME_BYTES_MAX);
}

static bool read_new(struct writing *writing)
{
    struct request *request = writing->request;
    const json_t *body = writing->body;
    struct reaction *reaction = &writing->reaction;
    const char *activity_id = NULL;

    *reaction = (struct reaction){ .level = 1, .data = slice_of("{}"), .children_counts = slice_of("{}") };
    if (!read_text(request, body, "kind", true, &reaction->kind) ||
        !check_name(request, "kind", reaction->kind, KIND_BYTES_MAX) ||
        !read_name(request, body, "id", &reaction->id) || !read_user(request, body, &reaction->user) ||
        !read_name(request, body, "parent", &writing->stored_id) ||
        !read_name(request, body, "activity_id", &activity_id) || !read_content(request, body, reaction))
        return false;
    if (g_strcmp0(reaction->id, "get_many") == 0)
        return fail_field(&request->err, "id", "may not be get_many, which is a path");
    if (writing->stored_id != NULL)
        return true;
    if (activity_id == NULL)
        return fail_field(&request->err, "activity_id", "is required, or else parent");
    if (!read_activity_id(request, activity_id, &reaction->activity_id))
        return false;
    reaction->subject = reaction_subject(request, "SA:", reaction->activity_id);
    return true;
}

static void run_writing(struct request *request, enum writing_kind kind, const char *id, const json_t *body)
{
    struct writing *writing = request_state(request, struct writing);

    *writing = (struct writing){ .request = request, .kind = kind, .body = body, .stored_id = id };
    if (access_allows_else(request, request->command->user_act, NULL, true) &&
        (kind == RESTORING || check_object(request, "body", body)) && (kind != ADDING || read_new(writing)))
        begin(writing);
    else
        request_fail(request);
}

static void run_add(struct request *request)
{
    run_writing(request, ADDING, NULL, request->args[0].json);
}

static void run_update(struct request *request)
{
    run_writing(request, UPDATING, request->args[ID].text, request->args[BODY].json);
}

static void run_restore(struct request *request)
{
    run_writing(request, RESTORING, request->args[ID].text, NULL);
}

struct deleting {
    struct request *request;
    const bool *listed;
};

static void on_deleted(struct change *change, void *context)
{
    const struct deleting *deleting = context;

    if (change->refusal.kind == ERROR_NONE && *deleting->listed)
        privacy_finish(deleting->request);
    else
        request_end(deleting->request, &change->refusal);
}

static void run_delete(struct request *request)
{
    struct deleting *deleting = request_state(request, struct deleting);
    struct change *change = engine_change(request->engine);

    *deleting =
        (struct deleting){ request, change_delete_reaction(change, request->args[ID].text,
                                                           request->args[SOFT].flag, access_user(request)) };
    request_submit(request, change, access_allows_else(request, ACT_REMOVE, NULL, true), on_deleted,
                   deleting);
}

const struct command reaction_commands[] = {
    { .name = "reaction.add",
      .summary = "React to an activity, or to a reaction.",
      .run = run_add,
      .method = METHOD_POST,
      .paths = { "reaction" },
      .resource = "reactions",
      .user_act = ACT_ADD,
      .args = { ARG_THE_BODY("{kind, activity_id or parent, user_id?, id?, data?, target_feeds?, "
                             "target_feeds_extra_data?}.") } },
    { .name = "reaction.update",
      .summary = "Replace a reaction's data or target feeds.",
      .run = run_update,
      .method = METHOD_PUT,
      .paths = { "reaction/{id}" },
      .resource = "reactions",
      .user_act = ACT_EDIT,
      .args = { [ID] = ARG_THE_REACTION,
                [BODY] = ARG_THE_BODY("{data?, target_feeds?, target_feeds_extra_data?}.") } },
    { .name = "reaction.restore",
      .summary = "Bring back a soft-deleted reaction.",
      .run = run_restore,
      .method = METHOD_PUT,
      .paths = { "reaction/{id}/restore" },
      .resource = "reactions",
      .user_act = ACT_EDIT,
      .args = { ARG_THE_REACTION } },
    { .name = "reaction.delete",
      .summary = "Delete a reaction, its children and its activity in target feeds.",
      .run = run_delete,
      .submits_at_once = true,
      .method = METHOD_DELETE,
      .paths = { "reaction/{id}" },
      .resource = "reactions",
      .user_act = ACT_REMOVE,
      .args = { [ID] = ARG_THE_REACTION,
                [SOFT] = { "soft", ARG_FLAG,
                           .doc = "Keep it and its children, so that it can be restored." } } },
    { 0 },
};
