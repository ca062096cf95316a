#include "api/arguments.h"

#include "base/json.h"
#include "base/name.h"

#define TEXT_MAX 1024

const struct group *check_feed(struct request *request, const char *field, const char *name)
{
    if (!feed_name_valid(name)) {
        fail_field(&request->err, field,
                   "must be a feed, group:id, of at most %d bytes, whose id is letters, digits, _ and -; got "
                   "\"%.80s\"",
                   FEED_NAME_MAX, name);
        return NULL;
    }
    const struct group *group = config_group(request->config, name);
    if (group == NULL) {
        fail_field(&request->err, field, "names the feed group \"%.*s\", which is not configured",
                   (int)strcspn(name, ":"), name);
        request->err.kind = ERROR_FEED_CONFIG;
    }
    return group;
}

bool check_id(struct request *request, const char *field, const char *text, struct key *key)
{
    *key = KEY_BOTTOM;
    return key_parse(text, key) != KEY_MALFORMED ||
           fail_field(&request->err, field, "must be an activity id, which is a UUID; got \"%.80s\"", text);
}

bool check_time(struct request *request, const char *field, const char *text, int64_t *time)
{
    return time_parse(text, time) ||
           fail_field(
               &request->err, field,
               "must be a time such as 2021-05-26T14:23:33.918391, in the years 1600 to 4999; got \"%.80s\"",
               text);
}

bool check_object(struct request *request, const char *field, const json_t *value)
{
    return json_is_object(value) || fail_field(&request->err, field, "must be a JSON object");
}

bool check_array(struct request *request, const char *field, const json_t *value, size_t most)
{
    if (!json_is_array(value))
        return fail_field(&request->err, field, "must be an array");
    return json_array_size(value) <= most ||
           fail_field(&request->err, field, "has %zu items, and the limit is %zu", json_array_size(value),
                      most);
}

static const char *as_text(struct request *request, const json_t *value)
{
    if (json_is_string(value))
        return json_string_value(value);
    g_autoptr(GString) text = g_string_new(NULL);
    json_write(text, value);
    return arena_text(&request->arena, text->str);
}

bool read_text(struct request *request, const json_t *object, const char *field, bool required,
               const char **text)
{
    const json_t *value = json_given(object, field);

    if (value != NULL && !json_is_string(value) && !json_is_number(value))
        return fail_field(&request->err, field, "must be a string");
    *text = value != NULL ? as_text(request, value) : NULL;
    return !required || (*text != NULL && **text != '\0') ||
           fail_field(&request->err, field, "is required, and may not be empty");
}

static bool is_same_text(const void *a, const void *b)
{
    return strcmp(a, b) == 0;
}

bool read_feeds(struct request *request, const json_t *object, const char *field, size_t most,
                struct names *feeds)
{
    const json_t *array = json_given(object, field);
    __attribute__((cleanup(table_clear))) struct table seen = { 0 };

    *feeds = (struct names){ 0 };
    if (array == NULL)
        return true;
    if (!check_array(request, field, array, most))
        return false;
    feeds->items = arena_new(&request->arena, const char *, json_array_size(array));
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));

        if (text == NULL)
            return fail_field(&request->err, field, "must hold only strings");
        char *name = arena_bytes(&request->arena, text, strcspn(text, " "));
        uint64_t hash = hash_text(name);
        if (check_feed(request, field, name) == NULL)
            return false;
        if (table_find(&seen, hash, is_same_text, name) == NULL) {
            table_add(&seen, hash, name);
            feeds->items[feeds->count++] = name;
        }
    }
    return true;
}

size_t list_length(const char *const *list)
{
    return list != NULL ? g_strv_length((char **)list) : 0;
}

static bool convert_integer(struct request *request, const struct arg *arg, struct arg_value *value)
{
    char *end = NULL;

    value->integer = strtoll(value->text, &end, 10);
    if (!g_ascii_isdigit(value->text[0]) || *end != '\0' || (value->integer > arg->max && !arg->clamps))
        return fail_field(&request->err, arg->name, "must be a non-negative number not greater than %ld",
                          arg->max);
    value->integer = MIN(value->integer, arg->max);
    return true;
}

static bool convert_flag(struct request *request, const struct arg *arg, struct arg_value *value)
{
    value->flag = g_ascii_strcasecmp(value->text, "true") == 0 || strcmp(value->text, "1") == 0;
    return value->flag || g_ascii_strcasecmp(value->text, "false") == 0 || strcmp(value->text, "0") == 0 ||
           fail_field(&request->err, arg->name, "must be true or false");
}

static bool convert_list(struct request *request, const struct arg *arg, struct arg_value *value)
{
    char *rest = arena_text(&request->arena, value->text);
    int64_t count = 1;

    for (const char *c = rest; *c != '\0'; c++)
        count += *c == ',';
    if (count > arg->max)
        return fail_field(&request->err, arg->name, "has %ld items, and the limit is %ld", count, arg->max);
    value->list = arena_new(&request->arena, const char *, count + 1);
    for (const char **item = value->list; rest != NULL; item++)
        *item = strsep(&rest, ",");
    return true;
}

static json_t *parse_json(struct request *request, const char *field, struct slice text)
{
    if (text.length > BODY_MAX) {
        fail(&request->err, ERROR_TOO_LARGE, "the %s has %zu bytes, and the limit is %d", field, text.length,
             BODY_MAX);
        return NULL;
    }
    return request_own_json(request, json_read(text, field, &request->err));
}

static bool convert(struct request *request, const struct arg *arg, struct arg_value *value)
{
    if (value->text == NULL) {
        value->integer = arg->fallback;
        return !arg_is_required(arg) || fail_field(&request->err, arg->name, "is required");
    }
    switch (arg->type) {
    case ARG_TEXT:
        return (int64_t)strlen(value->text) <= (arg->max ?: TEXT_MAX) ||
               fail_field(&request->err, arg->name, "is longer than %ld bytes", arg->max ?: TEXT_MAX);
    case ARG_FEED:
        return (value->group = check_feed(request, arg->name, value->text)) != NULL;
    case ARG_INTEGER:
        return convert_integer(request, arg, value);
    case ARG_FLAG:
        return convert_flag(request, arg, value);
    case ARG_LIST:
        return convert_list(request, arg, value);
    case ARG_JSON:
        return (value->json = parse_json(request, arg->name, slice_of(value->text))) != NULL;
    }
    return false;
}

bool read_arg(struct request *request, const json_t *object, const struct arg *arg, struct arg_value *value)
{
    json_t *member =
        json_given(object, arg->name) ?: (arg->alias != NULL ? json_given(object, arg->alias) : NULL);

    if (member != NULL && arg->type == ARG_JSON) {
        *value = (struct arg_value){ "", .json = member };
        return true;
    }
    if (json_is_object(member) || json_is_array(member) || (json_is_boolean(member) && arg->type != ARG_FLAG))
        return fail_field(&request->err, arg->name, "has the wrong JSON type");
    if (member != NULL)
        value->text = as_text(request, member);
    return convert(request, arg, value);
}

static bool convert_at(struct request *request, int index, json_t **body)
{
    const struct arg *arg = &request->command->args[index];
    struct arg_value *value = &request->args[index];

    if ((arg->place != IN_FIELD && arg->place != IN_BODY) || request->http_body.length == 0)
        return convert(request, arg, value);
    if (*body == NULL && (*body = parse_json(request, "body", request->http_body)) == NULL)
        return false;
    if (arg->place == IN_FIELD)
        return check_object(request, "body", *body) && read_arg(request, *body, arg, value);
    *value = (struct arg_value){ "", .json = *body };
    return true;
}

G_STATIC_ASSERT(ARGS_MAX <= 32);

bool arguments_convert(struct request *request)
{
    const struct arg *args = request->command->args;
    json_t *body = NULL;
    uint32_t feeds = 0;

    for (int i = 0; i < ARGS_MAX && args[i].name != NULL; i++) {
        if (request->args[i].text == NULL && args[i].place == IN_QUERY && !args[i].required)
            request->args[i].integer = args[i].fallback;
        else if (args[i].type == ARG_FEED)
            feeds |= UINT32_C(1) << i;
        else if (!convert_at(request, i, &body))
            return false;
    }
    /* Feeds come last, because Stream reports a bad number before an unknown group. */
    for (int i = 0; feeds != 0; i++, feeds >>= 1)
        if ((feeds & 1) != 0 && !convert_at(request, i, &body))
            return false;
    return true;
}
