/* The command line's way to the command table: through the server that has the data folder, if one does, and
 * otherwise in this process. Only one process may write a store. */
#pragma once

#include "base/error.h"

#include <jansson.h>

struct session;

/* NULL means the default. */
struct session *session_open(const char *data, const char *config, struct error *err);

/* Fails unless a server is running on the folder. */
struct session *session_connect(const char *data, const char *config, struct error *err);

/* Runs a TCP command, whose words end with NULL. A refusal becomes `err`. */
json_t *session_call(struct session *session, const char *const *words, struct error *err);

void session_close(struct session *session);
