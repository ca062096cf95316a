/* An activity's identity, which is also its position in every feed.
 *
 * Its public form is a version-1 UUID: the timestamp is the activity's time, and the clock sequence and
 * node hold the 62-bit tag. So a cursor decodes without a lookup. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KEY_TEXT_SIZE sizeof "01234567-89ab-1def-8123-456789abcdef"
#define KEY_TAG_MAX ((INT64_C(1) << 62) - 1)

struct key {
    int64_t time;
    int64_t tag;
};

/* Below and above every activity. */
#define KEY_BOTTOM ((struct key){ -(INT64_C(1) << 62), 0 })
#define KEY_TOP ((struct key){ INT64_C(1) << 62, 0 })

static inline bool key_less(struct key a, struct key b)
{
    return a.time < b.time || (a.time == b.time && a.tag < b.tag);
}

static inline bool key_equal(struct key a, struct key b)
{
    return a.time == b.time && a.tag == b.tag;
}

static inline struct key key_min(struct key a, struct key b)
{
    return key_less(a, b) ? a : b;
}

static inline struct key key_max(struct key a, struct key b)
{
    return key_less(a, b) ? b : a;
}

/* The neighbouring positions. Their tags may be out of range, so they are for comparing only. */
static inline struct key key_below(struct key key)
{
    return (struct key){ key.time, key.tag - 1 };
}

static inline struct key key_above(struct key key)
{
    return (struct key){ key.time, key.tag + 1 };
}

/* Tags are keyed hashes already. */
static inline uint64_t key_hash(struct key key)
{
    return (uint64_t)key.tag ^ ((uint64_t)key.time * UINT64_C(0x9e3779b97f4a7c15));
}

enum key_form {
    KEY_VALID,
    KEY_FOREIGN, /* a UUID, but not of version 1 */
    KEY_MALFORMED,
};

enum key_form key_parse(const char *text, struct key *key);
void key_format(struct key key, char text[KEY_TEXT_SIZE]);

/* For qsort and bsearch, ascending. */
int key_compare(const void *a, const void *b);
