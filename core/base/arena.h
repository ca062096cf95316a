/* Many small allocations with one lifetime. A zeroed arena is empty and ready. */
#pragma once

#include "base/text.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed and aligned for any of our structs. */
void *arena_alloc(struct arena *arena, size_t size);
#define arena_new(arena, type, count) ((type *)arena_alloc((arena), sizeof(type) * (count)))

/* Both add a terminator. arena_text passes NULL through. */
char *arena_bytes(struct arena *arena, const char *bytes, size_t length);
char *arena_text(struct arena *arena, const char *text);

/* An empty slice comes back with no bytes. */
struct slice arena_slice(struct arena *arena, struct slice text);

void arena_clear(struct arena *arena);
