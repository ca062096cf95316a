#include "base/key.h"

#include <glib.h>
#include <sodium.h>
#include <string.h>

/* UUID timestamps count tenths of a microsecond from 15 October 1582. */
#define UUID_EPOCH INT64_C(-12219292800000000)
#define UUID_VARIANT UINT64_C(2)

enum key_form key_parse(const char *text, struct key *key)
{
    uint64_t halves[2];

    if (!g_uuid_string_is_valid(text) ||
        sodium_hex2bin((unsigned char *)halves, sizeof halves, text, strlen(text), "-", NULL, NULL) != 0)
        return KEY_MALFORMED;
    uint64_t high = GUINT64_FROM_BE(halves[0]);
    uint64_t low = GUINT64_FROM_BE(halves[1]);
    if ((high >> 12 & 0xf) != 1 || low >> 62 != UUID_VARIANT)
        return KEY_FOREIGN;
    uint64_t ticks = high >> 32 | (high >> 16 & 0xffff) << 32 | (high & 0xfff) << 48;
    *key = (struct key){ (int64_t)(ticks / 10) + UUID_EPOCH, (int64_t)(low & KEY_TAG_MAX) };
    return KEY_VALID;
}

static char *put_hex(char *out, uint64_t value, int digits, char after)
{
    while (digits-- > 0)
        *out++ = "0123456789abcdef"[value >> (digits * 4) & 0xf];
    *out++ = after;
    return out;
}

void key_format(struct key key, char text[KEY_TEXT_SIZE])
{
    uint64_t ticks = (uint64_t)(key.time - UUID_EPOCH) * 10;
    uint64_t low = (uint64_t)key.tag | UUID_VARIANT << 62;

    text = put_hex(text, ticks, 8, '-');
    text = put_hex(text, ticks >> 32, 4, '-');
    text = put_hex(text, ticks >> 48 | 0x1000, 4, '-');
    text = put_hex(text, low >> 48, 4, '-');
    put_hex(text, low, 12, '\0');
}

int key_compare(const void *a, const void *b)
{
    const struct key *left = a;
    const struct key *right = b;

    return (int)key_less(*right, *left) - (int)key_less(*left, *right);
}
