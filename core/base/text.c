#include "base/text.h"

#define WORD_MAX 64

char *integer_text(int64_t value, char room[INTEGER_TEXT_SIZE])
{
    char *first = room + INTEGER_TEXT_SIZE - 1;
    uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;

    *first = '\0';
    do {
        *--first = (char)('0' + left % 10);
        left /= 10;
    } while (left > 0);
    if (value < 0)
        *--first = '-';
    return first;
}

void append_integer(GString *out, int64_t value)
{
    char room[INTEGER_TEXT_SIZE];
    const char *first = integer_text(value, room);

    append_bytes(out, first, room + sizeof room - 1 - first);
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strnlen(b, WORD_MAX);
    size_t row[WORD_MAX + 1];

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < WORD_MAX && a[i] != '\0'; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
            size_t shifted = MIN(row[j], row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = MIN(replaced, shifted);
        }
    }
    return row[length];
}

const char *nearest_word(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    size_t best = strlen(word) / 3 + 2;

    for (; *candidates != NULL; candidates++) {
        size_t distance = edit_distance(word, *candidates);

        if (distance < best) {
            best = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}
