#include "api/token.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/table.h"

#include <sodium.h>

#define TOKEN_MAX 8192
#define TABLE_BYTES_PER_TOKEN (3 * sizeof(struct table_slot))
#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

static void append_base64(GString *out, const void *bytes, size_t length)
{
    size_t size = sodium_base64_encoded_len(length, BASE64);
    g_autofree char *text = g_malloc(size);

    append_text(out, sodium_bin2base64(text, size, bytes, length, BASE64));
}

/* Appends the dot and the signature of what `token` holds. */
static void append_signature(GString *token, const char *secret)
{
    crypto_auth_hmacsha256_state state;
    unsigned char signature[crypto_auth_hmacsha256_BYTES];

    crypto_auth_hmacsha256_init(&state, (const unsigned char *)secret, strlen(secret));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)token->str, token->len);
    crypto_auth_hmacsha256_final(&state, signature);
    append_text(token, ".");
    append_base64(token, signature, sizeof signature);
}

char *token_sign(const json_t *claims, const char *secret)
{
    static const char header[] = "{\"alg\":\"HS256\",\"typ\":\"JWT\"}";
    g_autoptr(GString) payload = g_string_new(NULL);
    GString *token = g_string_new(NULL);

    json_write(payload, claims);
    append_base64(token, header, strlen(header));
    append_text(token, ".");
    append_base64(token, payload->str, payload->len);
    append_signature(token, secret);
    return g_string_free(token, FALSE);
}

static json_t *decode_part(const char *start, const char *end)
{
    char bytes[TOKEN_MAX];
    size_t length = 0;
    struct error ignored;

    if (sodium_base642bin((unsigned char *)bytes, sizeof bytes, start, end - start, NULL, &length, NULL,
                          BASE64) != 0)
        return NULL;
    return json_read((struct slice){ bytes, length }, "token", &ignored);
}

static bool equal_in_constant_time(const char *a, const char *b)
{
    return strlen(a) == strlen(b) && sodium_memcmp(a, b, strlen(a)) == 0;
}

static json_t *refuse(struct error *err, enum error_kind kind, const char *why)
{
    fail(err, kind, "the token in Authorization %s", why);
    return NULL;
}

static json_t *verified_claims(const char *text, const char *secret, struct error *err)
{
    const char *first_dot = strchr(text, '.');
    const char *last_dot = strrchr(text, '.');

    if (equal_in_constant_time(text, secret))
        return json_pack("{s:s, s:s, s:s}", "resource", "*", "action", "*", "feed_id", "*");
    if (first_dot == last_dot || strlen(text) > TOKEN_MAX)
        return refuse(err, ERROR_CREDENTIALS, "is neither a JWT nor the secret");
    json_auto_t *header = decode_part(text, first_dot);
    json_auto_t *claims = decode_part(first_dot + 1, last_dot);
    if (!json_is_object(header) || !json_is_object(claims))
        return refuse(err, ERROR_CREDENTIALS, "is not a well-formed JWT");
    if (g_strcmp0(json_string_value(json_object_get(header, "alg")), "HS256") != 0)
        return refuse(err, ERROR_CREDENTIALS, "must be signed with HS256");
    g_autoptr(GString) expected = g_string_new_len(text, last_dot - text);
    append_signature(expected, secret);
    if (!equal_in_constant_time(text, expected->str))
        return refuse(err, ERROR_NOT_ALLOWED, "was not signed with this server's secret");
    return json_incref(claims);
}

static bool read_time_claim(const json_t *claims, const char *name, int64_t *time, struct error *err)
{
    const json_t *value = json_given(claims, name);

    if (value != NULL && !json_is_number(value))
        return fail(err, ERROR_CREDENTIALS, "the token's %s must be a number of seconds", name);
    if (value != NULL)
        *time = (int64_t)(CLAMP(json_number_value(value), -1e12, 1e12) * SECOND);
    return true;
}

static const char *text_claim(const json_t *claims, const char *name)
{
    return json_string_value(json_object_get(claims, name)) ?: "";
}

json_t *token_claims(const struct token *token)
{
    return decode_part(strchr(token->text, '.') + 1, strrchr(token->text, '.'));
}

static struct token *token_new(const char *text, const json_t *claims, struct error *err)
{
    const json_t *number = json_object_get(claims, "user_id");
    g_autofree char *digits =
        json_is_integer(number) ? g_strdup_printf("%lld", json_integer_value(number)) : NULL;
    struct token made = { .references = 1, .not_before = INT64_MIN, .expires = INT64_MAX };
    const char *texts[] = { text, digits ?: text_claim(claims, "user_id"), text_claim(claims, "resource"),
                            text_claim(claims, "action"), text_claim(claims, "feed_id") };
    size_t size = sizeof made;

    if (!read_time_claim(claims, "nbf", &made.not_before, err) ||
        !read_time_claim(claims, "exp", &made.expires, err))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        size += strlen(texts[i]) + 1;
    struct token *token = memcpy(g_malloc(size), &made, sizeof made);
    char *room = token->text;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        char *copy = room;

        room = stpcpy(copy, texts[i]) + 1;
        texts[i] = copy;
    }
    token->user = *texts[1] != '\0' && strcmp(texts[1], "*") != 0 ? texts[1] : NULL;
    token->resources = texts[2];
    token->actions = texts[3];
    token->feeds = texts[4];
    token->is_user =
        token->user != NULL && json_given(claims, "resource") == NULL && json_given(claims, "action") == NULL;
    return token;
}

static void evict(struct engine *engine, struct cached *item)
{
    struct token *token = (struct token *)item;

    cache_forget(&engine->cache, item);
    table_remove(token->verified, token->hash, token);
    if (token->verified->count == 0)
        table_clear(token->verified);
    engine->cache.bytes -= counted_size(token) + TABLE_BYTES_PER_TOKEN;
    token_unref(token);
}

static bool has_text(const void *token, const void *text)
{
    return strcmp(((const struct token *)token)->text, text) == 0;
}

struct token *token_verify(struct token_verifier *verifier, const char *text, struct error *err)
{
    struct engine *engine = verifier->engine;
    uint64_t hash = hash_text(text);
    struct token *token = table_find(&verifier->verified, hash, has_text, text);

    if (token != NULL) {
        token->cached.used = true;
        return token_ref(token);
    }
    json_auto_t *claims = verified_claims(text, verifier->secret, err);
    if (claims == NULL || (token = token_new(text, claims, err)) == NULL)
        return NULL;
    token->hash = hash;
    token->verified = &verifier->verified;
    table_add(token->verified, hash, token_ref(token));
    cache_admit(&engine->cache, &token->cached, evict);
    engine->cache.bytes += counted_size(token) + TABLE_BYTES_PER_TOKEN;
    cache_trim(engine, engine->config->memory);
    return token;
}

bool token_is_current(const struct token *token, int64_t now, struct error *err)
{
    if (now >= token->expires)
        return fail(err, ERROR_CREDENTIALS, "the token has expired (exp)");
    return now >= token->not_before || fail(err, ERROR_CREDENTIALS, "the token is not valid yet (nbf)");
}

struct token *token_ref(struct token *token)
{
    if (token != NULL)
        token->references++;
    return token;
}

void token_unref(struct token *token)
{
    if (token != NULL && --token->references == 0)
        g_free(token);
}
