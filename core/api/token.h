/* Tokens: JWTs signed with HS256, and the secret itself, which counts as a server token. */
#pragma once

#include "feed/engine.h"

struct token {
    struct cached cached;
    struct table *verified; /* that it is in, while it is cached */
    uint64_t hash;
    uint32_t references;
    bool is_user;
    const char *user; /* a user token's user, or the reader that a server token names; may be NULL */

    /* A server token's scope. Each is "*", a list with commas, or "" for nothing. */
    const char *resources;
    const char *actions;
    const char *feeds;

    int64_t not_before;
    int64_t expires;
    char text[]; /* and after it the strings above */
};

/* A client sends the same token with every request, so those that verified are cached, under `memory`. */
struct token_verifier {
    struct engine *engine;
    const char *secret;
    struct table verified;
};

/* A new reference. Says nothing about time: see token_is_current. */
struct token *token_verify(struct token_verifier *verifier, const char *text, struct error *err);

/* A new reference to all of a user token's claims. */
json_t *token_claims(const struct token *token);

bool token_is_current(const struct token *token, int64_t now, struct error *err);
struct token *token_ref(struct token *token);
void token_unref(struct token *token);

/* The caller frees the result. */
char *token_sign(const json_t *claims, const char *secret);
