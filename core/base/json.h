/* JSON in and out. Jansson parses. We print, because Jansson 2.14 turns 0.1 into 0.10000000000000001, and
 * because text in one known compact form can be searched without parsing. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <jansson.h>

#define JSON_DEPTH_MAX 32

/* Parses untrusted text. Errors name `field`. */
json_t *json_read(struct slice text, const char *field, struct error *err);

bool json_nests_within(json_t *value, int depth);

/* Parses text that json_write made. */
json_t *json_read_own(struct slice text);

/* The member, or NULL if it is missing or null. */
json_t *json_given(const json_t *object, const char *name);

void json_write(GString *out, const json_t *value);
void json_write_sorted(GString *out, const json_t *value);
void json_write_string(GString *out, struct slice text);
void json_write_texts(GString *out, const char *const *texts, size_t count);

/* One member of an object that json_write made. */
struct json_member {
    struct slice name;  /* still escaped, without its quotes */
    struct slice value; /* JSON text */
};

/* Steps to the next member; start from a zeroed one. An empty slice has no members. */
bool json_next_member(struct slice object, struct json_member *member);

void json_write_member(GString *out, const struct json_member *member);

/* The JSON text of the member called `name`, or an empty slice. */
struct slice json_find_member(struct slice object, struct slice name);
