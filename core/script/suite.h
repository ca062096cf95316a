/* An operator's file of Lua tests, in a sandbox of its own. scripts/testing/harness.lua gives them their API,
 * and reaches the server under test through the host's functions. */
#pragma once

#include "script/policy.h"

struct suite;

/* Runs the file, which only declares its tests. */
struct suite *suite_load(const char *path, const struct host *host, struct error *err);
void suite_free(struct suite *suite);

/* An array of the tests' names. */
const json_t *suite_names(const struct suite *suite);

/* The error names the file and line. */
bool suite_run(struct suite *suite, size_t index, struct error *err);
