/* Checks what a caller sent, and turns it into values. Each failure sets the request's error, naming the
 * field. */
#pragma once

#include "api/request.h"
#include "store/entries.h"

/* Converts the text of each argument to its declared type. */
bool arguments_convert(struct request *request);

/* The group, if `name` is a valid feed of a configured one. */
const struct group *check_feed(struct request *request, const char *field, const char *name);

/* A UUID that cannot be an activity's gives KEY_BOTTOM, which names none. */
bool check_id(struct request *request, const char *field, const char *text, struct key *key);

bool check_time(struct request *request, const char *field, const char *text, int64_t *time);
bool check_object(struct request *request, const char *field, const json_t *value);
bool check_array(struct request *request, const char *field, const json_t *value, size_t most);

/* A member that is a string or a number, as text. NULL if it is absent or null, which is an error if
 * `required`, as is "". */
bool read_text(struct request *request, const json_t *object, const char *field, bool required,
               const char **text);

/* A member that is an array of feeds, without repeats. Anything after a space in a name is dropped. */
bool read_feeds(struct request *request, const json_t *object, const char *field, size_t most,
                struct names *feeds);

/* Converts one JSON value as `arg` declares. */
bool read_arg(struct request *request, const json_t *object, const struct arg *arg, struct arg_value *value);

size_t list_length(const char *const *list);
