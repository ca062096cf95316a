#include "api/idempotency.h"

#include "api/access.h"
#include "base/json.h"
#include "store/receipts.h"

#include <sodium.h>

#define IDEMPOTENCY_KEY_MAX 255
#define DIGEST_BYTES 16

struct idempotency {
    struct read_job job;
    struct request *request;
    void (*run)(struct request *request); /* NULL once it has run */
    int64_t now;
    unsigned char seal[crypto_secretbox_KEYBYTES];
    struct receipt receipt;
    const struct receipt *found;
    bool issued;

    /* Of the write under way. */
    const bool *taken;
    void (*done)(struct change *change, void *context);
    void *context;
};

static void digest(const struct request *request, const GString *text, unsigned char *out, size_t size)
{
    crypto_generichash(out, size, (const unsigned char *)text->str, text->len,
                       store_facts(request->engine->store)->id_key, STORE_ID_KEY_SIZE);
}

/* BLAKE2 digests of different sizes are unrelated, so the name tells nothing of the seal. */
static const char *hex_digest(struct request *request, const GString *text)
{
    unsigned char bytes[DIGEST_BYTES];

    digest(request, text, bytes, sizeof bytes);
    return sodium_bin2hex(arena_alloc(&request->arena, 2 * sizeof bytes + 1), 2 * sizeof bytes + 1, bytes,
                          sizeof bytes);
}

static const char *fingerprint(struct request *request)
{
    const struct arg *args = request->command->args;
    g_autoptr(GString) text = g_string_new(request->command->name);

    for (int i = 0; i < ARGS_MAX && args[i].name != NULL; i++) {
        if (args[i].type == ARG_JSON && request->args[i].json != NULL)
            json_write_sorted(text, request->args[i].json);
        else
            json_write_string(text, slice_of(request->args[i].text ?: ""));
    }
    return hex_digest(request, text);
}

/* A nonce, and then the sealed members of the reply. */
static struct slice seal_reply(const struct idempotency *state)
{
    struct request *request = state->request;
    const char *members = request->reply != NULL ? request->reply->str : "";
    size_t length = crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES + strlen(members);
    unsigned char *sealed = arena_alloc(&request->arena, length);

    randombytes_buf(sealed, crypto_secretbox_NONCEBYTES);
    crypto_secretbox_easy(sealed + crypto_secretbox_NONCEBYTES, (const unsigned char *)members,
                          strlen(members), sealed, state->seal);
    return (struct slice){ (const char *)sealed, length };
}

static bool unseal_reply(const struct idempotency *state, struct slice stored)
{
    struct request *request = state->request;
    const unsigned char *nonce = (const unsigned char *)stored.bytes;
    unsigned char *members = arena_alloc(&request->arena, stored.length + 1);

    if (stored.length < crypto_secretbox_NONCEBYTES ||
        crypto_secretbox_open_easy(members, nonce + crypto_secretbox_NONCEBYTES,
                                   stored.length - crypto_secretbox_NONCEBYTES, nonce, state->seal) != 0)
        return false;
    request->reply = g_string_assign(request->reply ?: g_string_new(NULL), (const char *)members);
    members[request->reply->len] = '}';
    request->has_duration =
        request->reply->len > 0 &&
        json_find_member(slice_of((const char *)members), slice_of("duration")).length > 0;
    return true;
}

static void find_receipt(struct read_job *job, struct db *db)
{
    struct idempotency *state = (struct idempotency *)job;

    state->found = receipt_find(db, state->receipt.name, state->now, &state->request->arena);
}

static void on_receipt_read(struct read_job *job)
{
    struct idempotency *state = (struct idempotency *)job;
    struct request *request = state->request;

    if (request_failed_in(request, job))
        return;
    if (state->found == NULL && state->run != NULL) {
        g_steal_pointer (&state->run)(request);
        return;
    }
    request->err.kind = ERROR_NONE;
    if (state->found != NULL && strcmp(state->found->fingerprint, state->receipt.fingerprint) != 0)
        fail_field(&request->err, "Idempotency-Key", "was used for a different request");
    else if (state->found == NULL || !unseal_reply(state, state->found->reply))
        fail(&request->err, ERROR_CONFLICT,
             "the write with this Idempotency-Key was made, and its reply is not stored yet");
    request_end(request, &request->err);
}

void idempotency_check(struct request *request, void (*run)(struct request *request))
{
    struct idempotency *state = request->idempotency = request_state(request, struct idempotency);
    g_autoptr(GString) whose = g_string_new(NULL);

    if (strlen(request->idempotency_key) > IDEMPOTENCY_KEY_MAX) {
        fail_field(&request->err, "Idempotency-Key", "is longer than %d bytes", IDEMPOTENCY_KEY_MAX);
        request_fail(request);
        return;
    }
    json_write_texts(whose, (const char *[]){ access_user(request) ?: "", request->idempotency_key }, 2);
    digest(request, whose, state->seal, sizeof state->seal);
    state->receipt =
        (struct receipt){ .name = hex_digest(request, whose), .fingerprint = fingerprint(request) };
    state->job = (struct read_job){ .run = find_receipt, .done = on_receipt_read };
    state->request = request;
    state->run = run;
    state->now = clock_now(&request->engine->clock);
    store_read(request->engine->store, &state->job);
}

static void on_written(struct change *change, void *context)
{
    struct idempotency *state = context;

    /* A twin got in first. */
    if (*state->taken) {
        store_read(state->request->engine->store, &state->job);
        return;
    }
    state->issued = change->refusal.kind == ERROR_NONE;
    state->done(change, state->context);
}

void idempotency_write(struct request *request, struct change *change,
                       void (*done)(struct change *change, void *context), void *context)
{
    struct idempotency *state = request->idempotency;

    if (state->issued) {
        store_write(request->engine->store, change, done, context);
        return;
    }
    if (request->command->write != NULL || request->reply_is_ready)
        state->receipt.reply = seal_reply(state);
    state->taken = change_issue_receipt(change, &state->receipt);
    state->done = done;
    state->context = context;
    store_write(request->engine->store, change, on_written, state);
}

/* The write itself stands, whatever became of this change. */
static void on_reply_stored(G_GNUC_UNUSED struct change *change, void *request)
{
    request_reply(request);
}

bool idempotency_holds_reply(struct request *request)
{
    struct idempotency *state = request->idempotency;

    if (!state->issued || state->receipt.reply.length > 0)
        return false;
    struct change *change = engine_change(request->engine);
    state->receipt.reply = seal_reply(state);
    change_complete_receipt(change, &state->receipt);
    store_write(request->engine->store, change, on_reply_stored, request);
    return true;
}
