/* Feed names, `group:id`. A valid name needs no escaping in JSON. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define FEED_NAME_MAX 255

/* Letters, digits and `_`, in ASCII. */
bool group_name_valid(const char *name, size_t length);

/* Letters, digits and marks of any script, `_` and `-`. */
bool feed_id_valid(const char *id);

bool feed_name_valid(const char *name);

/* The part of a valid name after the colon. */
const char *feed_name_id(const char *name);
