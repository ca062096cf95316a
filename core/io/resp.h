/* The Redis protocol's requests: arrays of bulk strings, or words on a line. */
#pragma once

#include "base/text.h"

#define RESP_WORDS_MAX 1024

struct resp_command {
    struct slice words[RESP_WORDS_MAX]; /* point into the input */
    size_t count;                       /* 0 for an empty line */
    size_t length;                      /* of the input that it took */
    const char *problem;
};

enum resp_status { RESP_COMPLETE, RESP_PARTIAL, RESP_BROKEN };

/* Reads the first command. One that would exceed `size_max` bytes is broken as soon as it says so. */
enum resp_status resp_parse(struct slice input, size_t size_max, struct resp_command *command);

void resp_write_bulk(GString *out, struct slice text);
