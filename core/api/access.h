/* What a token may do. Each refusal sets the request's error. */
#pragma once

#include "api/request.h"

/* Whether the token is current, and of a kind that may call the command at all. */
bool access_admits(struct request *request);

/* Checks the feed that is the command's first argument; if there is none, that the token is not scoped. */
bool access_covers_first_feed(struct request *request);

/* Whether a server token's scope covers the feed. True for a user token. */
bool access_in_scope(struct request *request, const char *feed);

/* Whether a user token may do this, by the `authorize` hook or else the group's settings. True for a server
 * token. With no feed, the answer is the hook's or else `otherwise`. */
bool access_allows(struct request *request, enum act act, const char *feed);
bool access_allows_else(struct request *request, enum act act, const char *feed, bool otherwise);

/* The user token's user, or NULL. */
const char *access_user(const struct request *request);

/* Whether the token is a server's for every feed, and so may read as any reader. */
bool access_reads_as_anyone(const struct request *request);

/* Whether the caller may act as this user: any server token, or that user's own. */
bool access_is_user(struct request *request, const char *user);

/* Who is reading: the user token's user; else `named`, the server token's claim, or the owner of a feed that
 * only its owner may read; else NULL. `feed` may be NULL. A scoped token may name only who would be the
 * reader anyway. */
bool access_reader(struct request *request, const char *named, const char *feed, const char **reader);

/* The feed that a group and id joined with no colon mean, in the request's arena; NULL if no group fits. */
const char *access_split_joined(struct request *request, struct slice joined);

#define ARG_READER                                                                            \
    {                                                                                         \
        "user_id", ARG_TEXT, .doc = "The reader, for a server token.", .alias = "withUserId", \
                             .carried = true                                                  \
    }
