/* Checks the requests that delivery methods describe, and makes transfers of them. Errors quote no value. */
#pragma once

#include "base/error.h"
#include "io/transfer.h"

#include <jansson.h>

/* A relative `ca_file` starts at `folder`. */
struct transfer *request_read_http(json_t *request, const char *folder, struct error *err);
struct transfer *request_read_smtp(json_t *request, const char *folder, struct error *err);
