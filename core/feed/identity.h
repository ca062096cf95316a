/* Derives an activity's key from what identifies it, under the store's own secret. */
#pragma once

#include "feed/engine.h"

/* The first byte of `identity` keeps its kinds apart. */
struct key key_derive(const struct engine *engine, const GString *identity, int64_t time);

struct key key_for_foreign_id(const struct engine *engine, const char *foreign_id, int64_t time);
