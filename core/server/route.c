#include "server/route.h"

#include <event2/http.h>

#define CAPTURES_MAX 4
#define ENRICH_PREFIX "enrich/"

struct captures {
    struct slice segments[CAPTURES_MAX];
    bool joins_next[CAPTURES_MAX];
    size_t count;
};

/* Splitting comes before decoding, so an escaped slash stays inside its segment. */
static bool matches(const char *pattern, struct slice path, struct captures *captures)
{
    const char *at = path.bytes;
    const char *end = path.bytes + path.length;

    for (captures->count = 0; *pattern != '\0';) {
        if (*pattern != '{') {
            if (at == end || *at++ != *pattern++)
                return false;
            continue;
        }
        const char *close = strchr(pattern, '}');
        const char *stop = close[-1] == '*' ? end : memchr(at, '/', end - at) ?: end;
        if (stop == at)
            return false;
        captures->joins_next[captures->count] = strncmp(pattern, "{group}", strlen("{group}")) == 0;
        captures->segments[captures->count++] = (struct slice){ at, stop - at };
        at = stop;
        pattern = close + 1;
    }
    return at == end;
}

/* request_bind then refuses a NUL or bad UTF-8. */
static struct slice decode(struct request *request, struct slice text, bool plus_is_space)
{
    size_t length = 0;

    if (memchr(text.bytes, '%', text.length) == NULL && memchr(text.bytes, '+', text.length) == NULL)
        return text;
    char *decoded =
        evhttp_uridecode(arena_bytes(&request->arena, text.bytes, text.length), plus_is_space, &length);
    return (struct slice){ request_defer(request, free, decoded), length };
}

static bool bind_captures(struct request *request, const struct captures *captures)
{
    int arg = 0;

    for (size_t i = 0; i < captures->count; i++, arg++) {
        struct slice text = captures->segments[i];

        if (captures->joins_next[i]) {
            text.length += 1 + captures->segments[i + 1].length;
            char *joined = arena_bytes(&request->arena, text.bytes, text.length);
            joined[captures->segments[i++].length] = ':';
            text.bytes = joined;
        }
        while (request->command->args[arg].place != IN_PATH)
            arg++;
        if (!request_bind(request, arg, decode(request, text, false)))
            return false;
    }
    return true;
}

static bool skip_prefix(struct slice *path, const char *prefix)
{
    size_t length = strlen(prefix);

    if (path->length < length || memcmp(path->bytes, prefix, length) != 0)
        return false;
    *path = (struct slice){ path->bytes + length, path->length - length };
    return true;
}

static bool fits(const struct command *command, struct slice path, bool prefixed, struct captures *captures)
{
    for (size_t i = 0; i < PATHS_MAX && command->paths[i] != NULL; i++)
        if ((command->paths[i][0] != '/') == prefixed && matches(command->paths[i], path, captures))
            return true;
    return false;
}

bool route_path(struct request *request, int method, const char *path)
{
    struct slice rest = slice_of(path);
    bool prefixed = skip_prefix(&rest, API_PREFIX);
    bool enriched = prefixed && skip_prefix(&rest, ENRICH_PREFIX);
    bool other_method = false;
    struct captures captures;

    rest.length -= rest.length > 0 && rest.bytes[rest.length - 1] == '/';
    for_each_command(command) {
        int enrich = enriched ? command_arg_index(command, slice_of("enrich")) : 0;

        if (enrich < 0 || !fits(command, rest, prefixed, &captures))
            continue;
        if ((int)command->method != method) {
            /* A path that takes the rest fits nearly anything, which does not make that a resource. */
            other_method |= strchr(command->paths[0], '*') == NULL;
            continue;
        }
        request->command = command;
        return bind_captures(request, &captures) &&
               (!enriched || request_bind(request, enrich, slice_of("true")));
    }
    if (other_method)
        return fail(&request->err, ERROR_METHOD, "%.200s does not take this method", path);
    return fail(&request->err, ERROR_NOT_FOUND, "there is nothing at %.200s", path);
}

/* JavaScript's objects: name[member]=value. */
static bool bind_member(struct request *request, struct slice name, struct slice value)
{
    bool bracketed = name.length > 0 && name.bytes[name.length - 1] == ']';
    const char *mark = memchr(name.bytes, bracketed ? '[' : '.', name.length);

    if (mark == NULL)
        return true;
    size_t length = mark - name.bytes;
    int index = command_arg_index(request->command, (struct slice){ name.bytes, length });
    if (index < 0 || request->command->args[index].type != ARG_JSON ||
        request->command->args[index].place != IN_QUERY)
        return true;
    return request_bind_member(request, index,
                               (struct slice){ mark + 1, name.length - length - 1 - bracketed },
                               decode(request, value, true));
}

static bool bind_parameter(struct request *request, struct slice name, struct slice value)
{
    if (slice_is(name, "api_key"))
        return value.length == 0 || slice_is(decode(request, value, true), request->api->credentials.key) ||
               fail(&request->err, ERROR_API_KEY, "api_key is not this server's key");
    /* JavaScript's lists: name[]=a&name[]=b. */
    if (name.length > 2 && memcmp(name.bytes + name.length - 2, "[]", 2) == 0)
        name.length -= 2;
    int index = command_arg_index(request->command, name);
    if (index < 0)
        return bind_member(request, name, value);
    if (request->command->args[index].place != IN_QUERY && arg_is_required(&request->command->args[index]))
        return true;
    return request_bind(request, index, decode(request, value, true));
}

bool route_query(struct request *request, const char *query)
{
    while (*query != '\0') {
        const char *end = strchrnul(query, '&');
        const char *equals = memchr(query, '=', end - query);

        if (equals != NULL &&
            !bind_parameter(request, decode(request, (struct slice){ query, equals - query }, true),
                            (struct slice){ equals + 1, end - equals - 1 }))
            return false;
        query = end + (*end == '&');
    }
    return true;
}
