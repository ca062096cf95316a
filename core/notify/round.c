#include "notify/round.h"

#include "base/json.h"
#include "notify/verdict.h"
#include "store/recipients.h"

/* A round stops taking bundles once it has this many rows. */
#define ROWS_MAX 2000

/* Rows that go as one message. */
struct bundle {
    size_t first;
    size_t count;
    json_t *addresses;
    const struct reason_method *channel; /* only its templates */
    int64_t message;
};

struct round {
    struct read_job job;
    struct engine *engine;
    struct arena arena;
    const char *method;
    bool in_app;
    int64_t limit;
    int64_t now;
    int64_t lease_end;
    int64_t next_due;
    GPtrArray *rows; /* a bundle's are next to each other */
    GArray *bundles;
    struct due_row *dues;
    const struct row_move **claims; /* for each row, or NULL */
    uint32_t held_under;            /* the generation that had no reason for a row, or 0 */
    void (*done)(void *context, const struct round_outcome *outcome);
    void *context;
};

struct gathering {
    struct arena *arena;
    GPtrArray *rows;
};

static void gather(void *context, const struct notification *row)
{
    const struct gathering *gathering = context;

    g_ptr_array_add(gathering->rows, notification_copy(gathering->arena, row));
}

static bool has_bundle(const struct round *round, const char *name)
{
    for (guint i = 0; i < round->bundles->len; i++) {
        const struct notification *first =
            round->rows->pdata[g_array_index(round->bundles, struct bundle, i).first];

        if (g_strcmp0(first->bundle, name) == 0)
            return true;
    }
    return false;
}

static void add_bundle(struct round *round, struct db *db, struct notification *row)
{
    struct bundle bundle = { .first = round->rows->len };

    if (row->bundle == NULL)
        g_ptr_array_add(round->rows, row);
    else if (!has_bundle(round, row->bundle))
        notifications_read_bundle(db, row->bundle, round->now, gather,
                                  &(struct gathering){ &round->arena, round->rows });
    bundle.count = round->rows->len - bundle.first;
    if (bundle.count == 0)
        return;
    if (bundle.count == BUNDLE_MAX)
        round->next_due = 0;
    bundle.addresses = round->in_app ? NULL : addresses_read(db, row->user);
    g_array_append_val(round->bundles, bundle);
}

static void load(struct read_job *job, struct db *db)
{
    struct round *round = (struct round *)job;

    round->next_due = notifications_next_due(db, round->method, round->now);
    for (int bulk = 0; bulk <= 1; bulk++) {
        g_autoptr(GPtrArray) due = g_ptr_array_new();
        int64_t room = round->limit - round->bundles->len;
        /* Rows of one bundle take only one place, so look a little further than there is room. */
        int64_t wanted = room + (room > 0 ? 32 : 1);
        guint taken = 0;

        notifications_read_due(db, round->method, bulk, round->now, wanted, gather,
                               &(struct gathering){ &round->arena, due });
        while (taken < due->len && round->bundles->len < round->limit && round->rows->len < ROWS_MAX)
            add_bundle(round, db, due->pdata[taken++]);
        if (taken < due->len || due->len == wanted)
            round->next_due = 0;
    }
    round->dues = arena_new(&round->arena, struct due_row, round->rows->len);
    for (guint i = 0; i < round->rows->len; i++)
        due_row_load(&round->dues[i], round->rows->pdata[i], !round->in_app, db, &round->arena);
}

static void finish(struct round *round, const struct error *failure, GArray *claims)
{
    round->done(round->context,
                &(struct round_outcome){ failure, claims != NULL ? (struct claim *)claims->data : NULL,
                                         claims != NULL ? claims->len : 0, round->next_due });
    for (guint i = 0; i < round->rows->len; i++)
        due_row_clear(&round->dues[i]);
    for (guint i = 0; i < round->bundles->len; i++)
        json_decref(g_array_index(round->bundles, struct bundle, i).addresses);
    g_ptr_array_unref(round->rows);
    g_array_unref(round->bundles);
    arena_clear(&round->arena);
    g_free(round);
}

static void clear_claim(void *claim)
{
    json_decref(((struct claim *)claim)->message);
}

/* Made of the rows that the writer let it claim. */
static void compose(const struct round *round, const struct bundle *bundle, int64_t number, GArray *claims)
{
    g_autofree struct outgoing *rows = g_new(struct outgoing, bundle->count);
    size_t count = 0;

    for (size_t i = bundle->first; i < bundle->first + bundle->count; i++)
        if (round->claims[i] != NULL && round->claims[i]->made)
            rows[count++] = round->dues[i].outgoing;
    if (count == 0)
        return;
    const struct notification *first = rows[0].row;
    struct claim claim = { message_compose(round->engine, bundle->channel, rows, count, bundle->message,
                                           bundle->addresses),
                           first->id, number };
    g_array_append_val(claims, claim);
}

static void ignore_outcome(G_GNUC_UNUSED struct change *change, G_GNUC_UNUSED void *context)
{
}

/* A reload releases only the rows whose holding it can already read. */
static void release_if_reloaded(const struct round *round)
{
    if (round->held_under == 0 || round->held_under == round->engine->generation)
        return;
    json_auto_t *reasons = policy_reason_names(round->engine->policy);
    g_autoptr(GString) text = g_string_new(NULL);
    struct change *change = engine_change(round->engine);

    json_write(text, reasons);
    change_release_notifications(change, text->str, false);
    store_write(round->engine->store, change, ignore_outcome, NULL);
}

static void on_claimed(struct change *change, void *context)
{
    struct round *round = context;
    bool refused = change->refusal.kind != ERROR_NONE;
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(struct claim));

    g_array_set_clear_func(claims, clear_claim);
    for (guint i = 0; !refused && i < round->bundles->len; i++)
        compose(round, &g_array_index(round->bundles, struct bundle, i), change->number, claims);
    release_if_reloaded(round);
    finish(round, refused ? &change->refusal : NULL, claims);
}

/* A reload may come before the claim is on disk. */
static const struct reason_method *copy_templates(struct arena *arena, const struct reason_method *channel)
{
    struct reason_method *copy = arena_new(arena, struct reason_method, 1);

    copy->subject = arena_text(arena, channel->subject);
    copy->text = arena_text(arena, channel->text);
    copy->html = arena_text(arena, channel->html);
    return copy;
}

static void judge_row(struct round *round, struct change *change, struct bundle *bundle, size_t index)
{
    struct due_row *due = &round->dues[index];
    const struct notification *row = due->outgoing.row;
    struct row_move move = {
        .id = row->id, .version = row->version, .user = row->user, .method = row->method
    };
    const struct reason_method *channel = due_row_judge(due, round->engine, &move, &round->arena);

    if (channel != NULL && round->in_app) {
        move.status = STATUS_SENT;
        move.bell =
            message_bell_entry(round->engine, channel, &due->outgoing, &change->arena, &move.bell_foreign_id);
    } else if (channel != NULL) {
        bundle->channel = bundle->channel ?: copy_templates(&round->arena, channel);
        bundle->message = bundle->message ?: row->message ?: row->id;
        move.status = STATUS_SENDING;
        move.due = round->lease_end;
        move.message = bundle->message;
        move.bundled = bundle->count > 1;
    }
    if (move.due == DUE_HELD)
        round->held_under = round->engine->generation;
    const struct row_move *moved = change_move_notification(change, &move);
    round->claims[index] = move.status == STATUS_SENDING ? moved : NULL;
}

static void on_gates_open(void *context, const struct read_job *job)
{
    struct round *round = context;

    if (job != NULL && job->failure != NULL) {
        finish(round, job->failure, NULL);
        return;
    }
    struct change *change = engine_change(round->engine);
    round->claims = arena_new(&round->arena, const struct row_move *, round->rows->len);
    for (guint i = 0; i < round->bundles->len; i++) {
        struct bundle *bundle = &g_array_index(round->bundles, struct bundle, i);

        for (size_t row = bundle->first; row < bundle->first + bundle->count; row++)
            judge_row(round, change, bundle, row);
    }
    change->time = round->engine->clock.last;
    store_write(round->engine->store, change, on_claimed, round);
}

static void on_loaded(struct read_job *job)
{
    struct round *round = (struct round *)job;
    struct object **hidden_users = arena_new(&round->arena, struct object *, round->rows->len);
    size_t count = 0;

    if (job->failure != NULL || round->rows->len == 0) {
        finish(round, job->failure, NULL);
        return;
    }
    for (struct due_row *due = round->dues; due < round->dues + round->rows->len; due++) {
        if (due->outgoing.row->sender == NULL && due->outgoing.subject == NULL)
            continue;
        gate_prepare(&due->gate, round->engine, due->outgoing.row->user);
        hidden_users[count++] = due->gate.hidden_users;
    }
    if (objects_load(round->engine, hidden_users, count, on_gates_open, round))
        on_gates_open(round, NULL);
}

void round_start(struct engine *engine, const char *method, int64_t limit, int64_t lease_end,
                 void (*done)(void *context, const struct round_outcome *outcome), void *context)
{
    struct round *round = g_new(struct round, 1);

    *round = (struct round){ .job = { .run = load, .done = on_loaded },
                             .engine = engine,
                             .in_app = strcmp(method, IN_APP) == 0,
                             .limit = limit,
                             .now = clock_now(&engine->clock),
                             .lease_end = lease_end,
                             .rows = g_ptr_array_new(),
                             .bundles = g_array_new(FALSE, FALSE, sizeof(struct bundle)),
                             .done = done,
                             .context = context };
    round->method = arena_text(&round->arena, method);
    store_read(engine->store, &round->job);
}
