#include "api/token.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/table.h"

#include <sodium.h>

#define TOKEN_MAX 8192
#define CACHED_TOKEN_MAX 1024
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

static bool read_claims(struct token *token, struct error *err)
{
    json_t *claims = token->claims;
    const json_t *number = json_object_get(claims, "user_id");

    if (json_is_integer(number))
        json_object_set_new(claims, "user_id", json_sprintf("%lld", json_integer_value(number)));
    const char *user = text_claim(claims, "user_id");
    token->user = *user != '\0' && strcmp(user, "*") != 0 ? user : NULL;
    token->is_user =
        token->user != NULL && json_given(claims, "resource") == NULL && json_given(claims, "action") == NULL;
    token->resources = text_claim(claims, "resource");
    token->actions = text_claim(claims, "action");
    token->feeds = text_claim(claims, "feed_id");
    token->not_before = INT64_MIN;
    token->expires = INT64_MAX;
    return read_time_claim(claims, "nbf", &token->not_before, err) &&
           read_time_claim(claims, "exp", &token->expires, err);
}

struct token *token_verify(struct token_verifier *verifier, const char *text, struct error *err)
{
    uint64_t hash = hash_text(text);
    struct token **recent = &verifier->recent[hash % TOKEN_CACHE_SIZE];

    if (*recent != NULL && (*recent)->hash == hash && strcmp((*recent)->text, text) == 0)
        return token_ref(*recent);
    json_t *claims = verified_claims(text, verifier->secret, err);
    if (claims == NULL)
        return NULL;
    size_t size = strlen(text) + 1;
    struct token *token = g_malloc(sizeof *token + size);
    *token = (struct token){ .references = 1, .hash = hash, .claims = claims };
    memcpy(token->text, text, size);
    if (!read_claims(token, err)) {
        token_unref(token);
        return NULL;
    }
    if (size <= CACHED_TOKEN_MAX) {
        token_unref(*recent);
        *recent = token_ref(token);
    }
    return token;
}

void token_verifier_clear(struct token_verifier *verifier)
{
    for (size_t i = 0; i < TOKEN_CACHE_SIZE; i++)
        token_unref(g_steal_pointer(&verifier->recent[i]));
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
    if (token == NULL || --token->references > 0)
        return;
    json_decref(token->claims);
    g_free(token);
}
