/* Commands that come from inside this process, as the words of a TCP command. The words end with NULL. */
#pragma once

#include "api/request.h"

/* `token` is a JWT or the secret. `respond` may run before this returns. */
void api_call(struct api *api, const char *token, const char *const *words,
              void (*respond)(void *context, const struct response *response), void *context);

/* Runs the loop until the api is idle, so it is not for a server. */
void api_wait(struct api *api);

/* Waits likewise. The caller frees the body. */
struct response api_call_and_wait(struct api *api, const char *token, const char *const *words);
