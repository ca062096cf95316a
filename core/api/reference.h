/* The command table, written out for people and for tools. */
#pragma once

#include "api/command.h"

#include <jansson.h>

/* An OpenAPI 3.1 description of the HTTP API. */
json_t *reference_openapi(void);

/* Each command on both protocols, in Markdown. */
void reference_write_commands(GString *out);
