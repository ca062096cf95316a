/* One client of the Redis port, and the commands about its connection, which Redis clients send by
 * themselves. */
#pragma once

#include "api/request.h"
#include "io/pipeline.h"
#include "io/resp.h"

struct tcp_client {
    struct token *token;
    const struct command *running; /* what the replies still owed are for */
    bool overlaps;                 /* whether another of those may start before it ends */
};

/* Answers the command if it is one of these, and returns whether it was. */
bool tcp_client_answer(struct pipeline *pipeline, struct api *api, const struct resp_command *command);

/* Sends an error reply: `code`, then the JSON that HTTP would send. */
void tcp_client_refuse(struct pipeline *pipeline, const char *code, const struct error *err);
