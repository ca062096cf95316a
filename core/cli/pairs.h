/* Streams the follows of an edge file as pairs of feed names. docs/import.md describes the format. */
#pragma once

#include "base/error.h"
#include "base/name.h"

#include <stdint.h>

enum pair_kind { PAIR_FOLLOW, PAIR_TITLE, PAIR_MALFORMED };

struct pair {
    enum pair_kind kind;
    uint64_t line;
    char source[FEED_NAME_MAX + 1]; /* valid names, in a PAIR_FOLLOW */
    char target[FEED_NAME_MAX + 1];
    const char *cause; /* of a PAIR_MALFORMED: one of a few constant texts */
    char sample[64];   /* the start of the row, as it is in the file */
};

struct pairs;

/* Reads far enough to know the columns, and fails if they are in doubt. "-" is standard input. */
struct pairs *pairs_open(const char *path, struct error *err);
void pairs_close(struct pairs *pairs);

/* False at the end, and on failure, which sets `err`. */
bool pairs_next(struct pairs *pairs, struct pair *pair, struct error *err);

/* From 0 to 1, or negative if the size is unknown. */
double pairs_fraction_read(const struct pairs *pairs);
