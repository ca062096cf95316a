/* One client of the Redis port, and the commands about its connection, which Redis clients send by
 * themselves. */
#pragma once

#include "api/request.h"
#include "io/pipeline.h"
#include "io/resp.h"
#include "server/channels.h"

struct tcp_client {
    struct token *token;
    const struct command *running; /* what the replies still owed are for */
    bool overlaps;                 /* whether another of those may start before it ends */
    struct channels channels;
    bool speaks_resp3;
};

/* In version 2 of the protocol a message cannot be told from a reply, so a subscriber runs no commands. */
static inline bool tcp_client_only_listens(const struct tcp_client *client)
{
    return client->channels.by_name != NULL && !client->speaks_resp3 && channels_count(&client->channels) > 0;
}

/* If it is not, sends the refusal. */
bool tcp_client_check_signed_in(struct pipeline *pipeline);

/* Answers the command if it is one of these, and returns whether it was. */
bool tcp_client_answer(struct pipeline *pipeline, struct api *api, const struct resp_command *command);

/* Sends an error reply: `code`, then the JSON that HTTP would send. */
void tcp_client_refuse(struct pipeline *pipeline, const char *code, const struct error *err);
