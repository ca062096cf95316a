#include "api/posting.h"

#include "api/access.h"

/* Adds of one activity take turns, so only edits and removals can make one start again. */
#define READS_MAX 16

struct waiter {
    struct waiter *next;
    struct posting *posting;
};

struct posting {
    struct read_job job;
    struct request *request;
    struct post post;

    /* The rest is used only if a script must see what the drafts replace. */
    struct draft *sent; /* before the scripts changed them */
    struct key *keys;
    const struct record **stored;
    int reads;
    size_t awaited;         /* earlier adds that have yet to end */
    struct waiter *waiters; /* later ones */
};

static void keep_record(void *context, size_t index, const struct record *record)
{
    struct posting *posting = context;

    posting->stored[index] = record_copy(&posting->request->arena, record);
}

static void load(struct read_job *job, struct db *db)
{
    struct posting *posting = (struct posting *)job;

    for (size_t i = 0; i < posting->post.count; i++)
        posting->stored[i] = NULL;
    records_read(db, posting->keys, posting->post.count, keep_record, posting);
}

static void read_stored(struct posting *posting)
{
    posting->reads++;
    store_read(posting->request->engine->store, &posting->job);
}

/* Starts the draft afresh, and says what it replaces. */
static void prepare(struct posting *posting, size_t index)
{
    struct request *request = posting->request;
    struct draft *draft = &posting->post.drafts[index];
    const struct record *stored = posting->stored[index];

    *draft = posting->sent[index];
    draft->custom = request_own_json(request, json_copy(draft->custom));
    for (size_t i = index; i-- > 0;) {
        if (key_equal(posting->keys[i], draft->key)) {
            draft->replaced = &posting->post.drafts[i].record;
            return;
        }
    }
    /* The writer refuses to overwrite another author's, and no script's answer may tell of it. */
    bool replaces =
        stored != NULL && (access_user(request) == NULL || strcmp(access_user(request), stored->author) == 0);
    draft->replaced = replaces ? stored : NULL;
    draft->expected_version = replaces ? stored->version : VERSION_ABSENT;
}

static bool build_change(struct posting *posting, struct change *change)
{
    struct request *request = posting->request;
    const struct post *post = &posting->post;

    for (size_t i = 0; i < post->count; i++) {
        if (posting->sent != NULL)
            prepare(posting, i);
        if (!draft_write(request, change, &post->drafts[i], post->homes, post->home_count))
            return post->list != NULL && request_blame_item(request, post->list, i);
    }
    if (request->reply != NULL)
        g_string_free(g_steal_pointer(&request->reply), TRUE);
    request->has_duration = false;
    if (post->write_reply != NULL)
        post->write_reply(request, post);
    request->reply_is_ready = true;
    return true;
}

static void on_written(struct change *change, void *context)
{
    struct posting *posting = context;

    if (change->refusal.kind == ERROR_CONFLICT && posting->sent != NULL && posting->reads < READS_MAX)
        read_stored(posting);
    else
        request_end(posting->request, &change->refusal);
}

static void submit(struct posting *posting)
{
    struct request *request = posting->request;
    struct change *change = engine_change(request->engine);
    bool built = build_change(posting, change);

    /* What a script rejects as new, it may accept as a replacement. */
    if (!built && request->err.kind == ERROR_INPUT && posting->sent != NULL && posting->reads == 0) {
        change_free(change);
        read_stored(posting);
        return;
    }
    request_submit(request, change, built, on_written, posting);
}

static void on_loaded(struct read_job *job)
{
    struct posting *posting = (struct posting *)job;
    struct request *request = posting->request;
    bool replaces = false;

    if (request_failed_in(request, job))
        return;
    for (size_t i = 0; i < posting->post.count; i++)
        replaces |= posting->stored[i] != NULL;
    if (request->err.kind != ERROR_NONE && !replaces) {
        request_fail(request);
        return;
    }
    request->err = (struct error){ 0 };
    submit(posting);
}

static void end_turn(void *context)
{
    struct posting *posting = context;
    struct table *lines = &posting->request->api->last_postings;

    for (size_t i = 0; i < posting->post.count; i++)
        if (table_find(lines, key_hash(posting->keys[i]), NULL, NULL) == posting)
            table_remove(lines, key_hash(posting->keys[i]), posting);
    if (lines->count == 0)
        table_clear(lines);
    for (const struct waiter *waiter = posting->waiters; waiter != NULL; waiter = waiter->next)
        if (--waiter->posting->awaited == 0)
            read_stored(waiter->posting);
}

/* Otherwise an add that starts again could overwrite a later one of its pipeline. */
static void join_line(struct posting *posting, struct key key)
{
    struct table *lines = &posting->request->api->last_postings;
    struct posting *last = table_find(lines, key_hash(key), NULL, NULL);

    if (last == posting)
        return;
    if (last != NULL) {
        struct waiter *waiter = request_state(posting->request, struct waiter);

        *waiter = (struct waiter){ last->waiters, posting };
        last->waiters = waiter;
        posting->awaited++;
        table_remove(lines, key_hash(key), last);
    }
    table_add(lines, key_hash(key), posting);
}

static void guard(struct posting *posting)
{
    struct arena *arena = &posting->request->arena;
    const struct post *post = &posting->post;

    posting->job = (struct read_job){ .run = load, .done = on_loaded };
    posting->sent = arena_new(arena, struct draft, post->count);
    posting->keys = arena_new(arena, struct key, post->count);
    posting->stored = arena_new(arena, const struct record *, post->count);
    for (size_t i = 0; i < post->count; i++) {
        posting->sent[i] = post->drafts[i];
        posting->keys[i] = post->drafts[i].key;
        join_line(posting, posting->keys[i]);
    }
    request_defer(posting->request, end_turn, posting);
}

void posting_run(struct request *request, struct post post)
{
    struct posting *posting = request_state(request, struct posting);
    bool may_replace = false;

    posting->request = request;
    posting->post = post;
    for (size_t i = 0; i < post.count; i++)
        may_replace |= post.drafts[i].may_replace;
    if (may_replace && policy_defines(request->engine->policy, HOOK_ON_ACTIVITY))
        guard(posting);
    if (posting->awaited == 0)
        submit(posting);
}
