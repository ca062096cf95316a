/* Reading reactions: by id, and as lists. */
#include "api/access.h"
#include "api/enrichment.h"
#include "api/reaction_draft.h"

#define GET_MAX 100
#define DEFAULT_LIMIT 10

/* After the first batch, which is just the page. Past HIDDEN_MAX the page is cut short, and `next` goes on.
 */
#define BATCH_SIZE 100
#define HIDDEN_MAX 1000

struct reading {
    struct read_job job;
    struct request *request;
    struct gate gate;
    struct enrichment *enrichment;
    void (*begin)(struct reading *reading);
};

static void on_gate_open(void *context, const struct read_job *job)
{
    struct reading *reading = context;

    if (!request_failed_in(reading->request, job))
        reading->begin(reading);
}

static void start(struct request *request, struct reading *reading, const char *named_reader,
                  const struct enrichment_options *options, void (*begin)(struct reading *reading))
{
    const char *reader = NULL;

    if (!access_reader(request, named_reader, NULL, &reader) ||
        !access_allows_else(request, ACT_READ, NULL, true)) {
        request_fail(request);
        return;
    }
    reading->request = request;
    reading->begin = begin;
    request_defer(request, (GDestroyNotify)gate_close, &reading->gate);
    reading->enrichment = enrichment_new(request, &reading->gate, options);
    if (gate_open(&reading->gate, request->engine, reader, on_gate_open, reading))
        begin(reading);
}

static void write_item(struct reading *reading, GString *out, const struct reaction_node *node)
{
    reply_next_item(out);
    enrichment_write_reaction(reading->enrichment, out, node);
    append_text(out, "}");
}

/* ---- By id */

enum { IDS, GET_READER, GET_OWN_CHILDREN, INCLUDE_DELETED };

struct getting {
    struct reading reading;
    struct link_node *links[GET_MAX];
    size_t count;
};

static bool gets_many(const struct request *request)
{
    return request->command->args[IDS].type == ARG_LIST;
}

static void reply_with_found(void *context)
{
    struct getting *getting = context;
    struct request *request = getting->reading.request;

    if (gets_many(request)) {
        append_text(request_member(request, "reactions"), "[");
        for (size_t i = 0; i < getting->count; i++)
            if (getting->links[i]->reaction != NULL)
                write_item(&getting->reading, request->reply, getting->links[i]->reaction);
        append_text(request->reply, "]");
    } else if (getting->links[0]->reaction != NULL) {
        request->reply = g_string_new(NULL);
        enrichment_write_reaction(getting->reading.enrichment, request->reply, getting->links[0]->reaction);
    } else {
        reaction_fail_missing(&request->err, request->args[IDS].text);
    }
    request_end(request, &request->err);
}

static void begin_get(struct reading *reading)
{
    struct getting *getting = (struct getting *)reading;
    const struct arg_value *args = reading->request->args;
    bool many = gets_many(reading->request);
    const char *const one[] = { args[IDS].text, NULL };

    for (const char *const *id = many ? args[IDS].list : one; *id != NULL; id++) {
        if (**id == '\0')
            continue;
        struct link_node *link = getting->links[getting->count++] =
            enrichment_add_reference(reading->enrichment, "SR:", *id);
        link->with_deleted = !many || args[INCLUDE_DELETED].flag;
    }
    rounds_run(&reading->enrichment->rounds, reply_with_found, getting);
}

static void run_get(struct request *request)
{
    start(request, &request_state(request, struct getting)->reading, request->args[GET_READER].text,
          &(struct enrichment_options){ .own_children = request->args[GET_OWN_CHILDREN].flag }, begin_get);
}

/* ---- Lists */

enum {
    BY,
    VALUE,
    KIND,
    LIMIT,
    ID_LT,
    ID_LTE,
    ID_GT,
    ID_GTE,
    WITH_ACTIVITY,
    FILTER_USER,
    CHILDREN_USER,
    READER,
    OWN_CHILDREN,
    OWN_CHILDREN_KINDS
};

struct listing {
    struct reading reading;
    struct reaction_listing query;
    bool is_placed;          /* the cursors have been looked up */
    const char *activity_id; /* of the whole list, if it has one */
    const char *parent_user;

    GPtrArray *batch; /* of struct shown_reaction */
    int64_t batch_end;
    size_t slots[BATCH_SIZE];

    struct reaction_node *page[REACTIONS_PAGE_MAX];
    size_t count;
    size_t hidden;
    const char *cursor; /* where the next page starts, or NULL */
    struct link_node *activity;
};

/* An id that we made holds its own position, so it outlives its reaction. One that nothing is known of lies
 * before every reaction. */
static int64_t position_of(struct listing *listing, struct db *db, const char *id)
{
    const struct reaction *reaction = reaction_find(db, id, &listing->reading.request->arena);
    struct key key;

    return reaction != NULL ? reaction->created_at : key_parse(id, &key) == KEY_VALID ? key.time : 0;
}

static void place(struct listing *listing, struct db *db)
{
    struct request *request = listing->reading.request;
    struct reaction_listing *query = &listing->query;

    for (int i = ID_LT; i <= ID_GTE; i++) {
        if (request->args[i].text == NULL)
            continue;
        int64_t position = position_of(listing, db, request->args[i].text);
        if (i == ID_LT || i == ID_LTE)
            query->newest = MIN(query->newest, position - (i == ID_LT));
        else
            query->oldest = MAX(query->oldest, position + (i == ID_GT));
    }
    if (query->subject != NULL && listing->activity_id == NULL) {
        const struct reaction *parent = reaction_find(db, request->args[VALUE].text, &request->arena);

        listing->activity_id = parent != NULL ? parent->activity_id : NULL;
        listing->parent_user = parent != NULL ? parent->user : NULL;
    }
    listing->is_placed = true;
}

static void add_to_batch(void *context, G_GNUC_UNUSED size_t index, const struct reaction *reaction)
{
    struct listing *listing = context;

    g_ptr_array_add(listing->batch, shown_reaction_new(reaction));
    listing->batch_end = reaction->created_at;
}

static void read_batch(struct read_job *job, struct db *db)
{
    struct listing *listing = (struct listing *)job;

    if (!listing->is_placed)
        place(listing, db);
    reactions_list(db, &listing->query, add_to_batch, listing);
}

static void write_parameter(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, "&%s=", name);
    g_string_append_uri_escaped(out, value, NULL, FALSE);
}

static void write_next(const struct listing *listing, GString *out)
{
    const struct request *request = listing->reading.request;
    const struct arg *args = request->command->args;
    bool ascending = listing->query.ascending;

    append_text(out, API_PREFIX "reaction/");
    for (int i = BY; i <= KIND && request->args[i].text != NULL; i++) {
        g_string_append_uri_escaped(out, request->args[i].text, NULL, FALSE);
        append_text(out, "/");
    }
    g_string_append_printf(out, "?limit=%ld", request->args[LIMIT].integer);
    write_parameter(out, "api_key", request->api->credentials.key);
    write_parameter(out, ascending ? "id_gt" : "id_lt", listing->cursor);
    for (int i = ID_LT; args[i].name != NULL; i++)
        if (request->args[i].text != NULL && (args[i].carried || (ascending && i <= ID_LTE)))
            write_parameter(out, args[i].name, request->args[i].text);
}

static void reply_with_page(void *context)
{
    struct listing *listing = context;
    struct request *request = listing->reading.request;
    GString *out = request_member(request, "results");

    append_text(out, "[");
    for (size_t i = 0; i < listing->count; i++)
        write_item(&listing->reading, out, listing->page[i]);
    append_text(out, "],\"next\":\"");
    if (listing->cursor != NULL)
        write_next(listing, out);
    append_text(out, "\"");
    if (listing->activity != NULL)
        enrichment_write_link(listing->reading.enrichment, request_member(request, "activity"),
                              listing->activity);
    request_reply(request);
}

static void finish(struct listing *listing)
{
    struct enrichment *enrichment = listing->reading.enrichment;

    if (listing->reading.request->args[WITH_ACTIVITY].flag && listing->activity_id != NULL)
        listing->activity = enrichment_add_reference(enrichment, "SA:", listing->activity_id);
    rounds_run(&enrichment->rounds, reply_with_page, listing);
}

static void next_batch(struct reading *reading);

/* Returns whether the page is complete. */
static bool take_visible(struct listing *listing, const struct lookup *lookup)
{
    size_t limit = listing->reading.request->args[LIMIT].integer;

    for (guint i = 0; i < listing->batch->len; i++) {
        const struct shown_reaction *reaction = listing->batch->pdata[i];

        if (lookup->hidden[listing->slots[i]] || gate_blocks_user(&listing->reading.gate, reaction->user)) {
            listing->hidden++;
        } else if (listing->count < limit) {
            listing->page[listing->count++] = enrichment_add_reaction(listing->reading.enrichment, reaction);
        } else {
            listing->cursor = limit > 0 ? listing->page[limit - 1]->reaction->id : NULL;
            return true;
        }
    }
    return listing->batch->len < listing->query.limit;
}

/* A list whose subject is hidden looks like that of one that does not exist. */
static void on_screened(struct lookup *lookup)
{
    struct listing *listing = lookup->context;
    struct reaction_listing *query = &listing->query;

    if ((listing->activity_id != NULL && lookup->hidden[0]) ||
        (listing->parent_user != NULL && gate_blocks_user(&listing->reading.gate, listing->parent_user))) {
        listing->activity_id = listing->parent_user != NULL ? NULL : listing->activity_id;
        finish(listing);
    } else if (take_visible(listing, lookup)) {
        finish(listing);
    } else if (listing->hidden >= HIDDEN_MAX) {
        char *cursor = arena_alloc(&lookup->request->arena, KEY_TEXT_SIZE);

        key_format((struct key){ listing->batch_end, 0 }, cursor);
        listing->cursor = cursor;
        finish(listing);
    } else {
        *(query->ascending ? &query->oldest : &query->newest) =
            listing->batch_end + (query->ascending ? 1 : -1);
        query->limit = BATCH_SIZE;
        next_batch(&listing->reading);
    }
}

static void on_batch_read(struct read_job *job)
{
    struct listing *listing = (struct listing *)job;

    if (request_failed_in(listing->reading.request, job))
        return;
    struct lookup *lookup = lookup_new(listing->reading.request);
    if (listing->activity_id != NULL)
        lookup_add_id(lookup, listing->activity_id);
    for (guint i = 0; i < listing->batch->len; i++)
        listing->slots[i] =
            lookup_add_id(lookup, ((struct shown_reaction *)listing->batch->pdata[i])->activity_id);
    lookup_start(lookup, listing->reading.gate.reader, on_screened, listing);
}

static void next_batch(struct reading *reading)
{
    ((struct listing *)reading)->batch = request_defer(reading->request, (GDestroyNotify)g_ptr_array_unref,
                                                       g_ptr_array_new_with_free_func(g_free));
    reading->job = (struct read_job){ .run = read_batch, .done = on_batch_read };
    store_read(reading->request->engine->store, &reading->job);
}

static bool choose_list(struct request *request, struct listing *listing)
{
    const char *by = request->args[BY].text;
    const char *value = request->args[VALUE].text;

    if (strcmp(by, "user_id") == 0) {
        listing->query.user = value;
    } else if (strcmp(by, "reaction_id") == 0) {
        listing->query.subject = reaction_subject(request, "SR:", value);
    } else if (strcmp(by, "activity_id") != 0) {
        return fail_field(&request->err, "by", "must be activity_id, reaction_id or user_id");
    } else if (read_activity_id(request, value, &listing->activity_id)) {
        listing->query.subject = reaction_subject(request, "SA:", listing->activity_id);
    } else {
        return false;
    }
    return true;
}

static void run_list(struct request *request)
{
    const struct arg_value *args = request->args;
    struct listing *listing = request_state(request, struct listing);

    listing->query =
        (struct reaction_listing){ .user = args[FILTER_USER].text,
                                   .kind = args[KIND].text,
                                   .newest = INT64_MAX,
                                   .ascending = args[ID_GT].text != NULL || args[ID_GTE].text != NULL,
                                   .limit = args[LIMIT].integer + 1 };
    if (!choose_list(request, listing)) {
        request_fail(request);
        return;
    }
    /* The first five matter only to the activity. */
    start(request, &listing->reading, args[READER].text,
          &(struct enrichment_options){ .references = true,
                                        .counts = true,
                                        .recent = true,
                                        .own = true,
                                        .recent_limit = REACTIONS_SHOWN,
                                        .own_children =
                                            args[OWN_CHILDREN].flag || args[OWN_CHILDREN_KINDS].list != NULL,
                                        .own_children_kinds = args[OWN_CHILDREN_KINDS].list,
                                        .own_children_user = args[CHILDREN_USER].text },
          next_batch);
}

#define LIST_ARGS(kind_place)                                                                              \
    [BY] = { "by", ARG_TEXT, IN_PATH, .doc = "activity_id, reaction_id or user_id." },                     \
    [VALUE] = { "value", ARG_TEXT, IN_PATH, .doc = "The id of that activity, reaction or user." },         \
    [KIND] = { "kind", ARG_TEXT, (kind_place), .doc = "Only this kind." },                                 \
    [LIMIT] = { "limit",                                                                                   \
                ARG_INTEGER,                                                                               \
                .doc = "How many to return.",                                                              \
                .max = REACTIONS_PAGE_MAX,                                                                 \
                .fallback = DEFAULT_LIMIT,                                                                 \
                .clamps = true },                                                                          \
    [ID_LT] = { "id_lt", ARG_TEXT, .doc = "Only what is older than this reaction." },                      \
    [ID_LTE] = { "id_lte", ARG_TEXT, .doc = "Only this reaction and what is older." },                     \
    [ID_GT] = { "id_gt", ARG_TEXT, .doc = "Only what is newer than this reaction, oldest first." },        \
    [ID_GTE] = { "id_gte", ARG_TEXT, .doc = "Only this reaction and what is newer, oldest first." },       \
    [WITH_ACTIVITY] = { "with_activity_data", ARG_FLAG,                                                    \
                        .doc = "Add the activity, enriched and with its reactions.",                       \
                        .alias = "withActivityData", .carried = true },                                    \
    [FILTER_USER] = { "filter_user_id", ARG_TEXT, .doc = "Only this user's reactions.", .carried = true }, \
    [CHILDREN_USER] = { "children_user_id", ARG_TEXT,                                                      \
                        .doc = "Whose children are own children, if not the reader's.", .carried = true }, \
    [READER] = ARG_READER, [OWN_CHILDREN] = ARG_OWN_CHILDREN, [OWN_CHILDREN_KINDS] = ARG_OWN_CHILDREN_KINDS

const struct command reaction_list_commands[] = {
    { .name = "reaction.get_many",
      .summary = "Get reactions. Unknown ones are left out.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "reaction/get_many" },
      .resource = "reactions",
      .user_act = ACT_READ,
      .args = {
          [IDS] = { "ids", ARG_LIST, .doc = "The reactions' ids.", .required = true, .max = GET_MAX },
          [GET_READER] = ARG_READER,
          [GET_OWN_CHILDREN] = ARG_OWN_CHILDREN,
          [INCLUDE_DELETED] = { "include_deleted", ARG_FLAG, .doc = "Also those that are soft-deleted." },
      } },
    { .name = "reaction.get",
      .summary = "Get a reaction, even one that is soft-deleted.",
      .run = run_get,
      .method = METHOD_GET,
      .paths = { "reaction/{id}" },
      .resource = "reactions",
      .user_act = ACT_READ,
      .args = { [IDS] = ARG_THE_REACTION, [GET_READER] = ARG_READER, [GET_OWN_CHILDREN] = ARG_OWN_CHILDREN } },
    { .name = "reaction.list",
      .summary = "List the reactions to an activity, to a reaction or by a user, newest first.",
      .run = run_list,
      .method = METHOD_GET,
      .paths = { "reaction/{by}/{value}" },
      .resource = "reactions",
      .user_act = ACT_READ,
      .args = { LIST_ARGS(IN_QUERY) } },
    { .name = "reaction.list_kind",
      .summary = "List the reactions of one kind to an activity, to a reaction or by a user, newest first.",
      .run = run_list,
      .method = METHOD_GET,
      .paths = { "reaction/{by}/{value}/{kind}" },
      .resource = "reactions",
      .user_act = ACT_READ,
      .args = { LIST_ARGS(IN_PATH) } },
    { 0 },
};
