#include "base/arena.h"

#include <glib.h>
#include <string.h>

/* One block serves a usual request. */
#define BLOCK_ROOM 2040

struct arena_block {
    struct arena_block *previous;
    char room[];
};

static char *take(struct arena *arena, size_t size)
{
    size = (size + 8) & ~(size_t)7;
    if (size > arena->left) {
        size_t room = MAX(size, BLOCK_ROOM);
        struct arena_block *block = g_malloc(sizeof *block + room);

        block->previous = arena->blocks;
        *arena = (struct arena){ block, block->room, room };
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(take(arena, size), 0, size);
}

char *arena_bytes(struct arena *arena, const char *bytes, size_t length)
{
    char *copy = memcpy(take(arena, length + 1), bytes, length);

    copy[length] = '\0';
    return copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return text != NULL ? arena_bytes(arena, text, strlen(text)) : NULL;
}

struct slice arena_slice(struct arena *arena, struct slice text)
{
    return (struct slice){ text.length > 0 ? arena_bytes(arena, text.bytes, text.length) : NULL,
                           text.length };
}

void arena_clear(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;

        arena->blocks = block->previous;
        g_free(block);
    }
    *arena = (struct arena){ 0 };
}
