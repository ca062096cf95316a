/* Tokens: JWTs signed with HS256, and the secret itself, which counts as a server token. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <jansson.h>

#define TOKEN_CACHE_SIZE 8192

struct token {
    uint32_t references;
    uint64_t hash;
    json_t *claims;
    bool is_user;
    const char *user; /* a user token's user, or the reader that a server token names; may be NULL */

    /* A server token's scope. Each is "*", a list with commas, or "" for nothing. */
    const char *resources;
    const char *actions;
    const char *feeds;

    int64_t not_before;
    int64_t expires;
    char text[];
};

/* Remembers tokens whose signatures were good, since a client sends the same one with every request. */
struct token_verifier {
    const char *secret;
    struct token *recent[TOKEN_CACHE_SIZE];
};

/* A new reference. Says nothing about time: see token_is_current. */
struct token *token_verify(struct token_verifier *verifier, const char *text, struct error *err);
void token_verifier_clear(struct token_verifier *verifier);

bool token_is_current(const struct token *token, int64_t now, struct error *err);
struct token *token_ref(struct token *token);
void token_unref(struct token *token);

/* The caller frees the result. */
char *token_sign(const json_t *claims, const char *secret);
