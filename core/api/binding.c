/* Gives a request the text of its arguments. */
#include "api/request.h"
#include "base/json.h"

bool request_bind(struct request *request, int index, struct slice text)
{
    const struct arg *arg = &request->command->args[index];
    struct arg_value *value = &request->args[index];

    if (text.length == 0)
        return true;
    /* The JSON parser has a better message. GLib's check also refuses a NUL. */
    if (arg->type == ARG_JSON ? memchr(text.bytes, '\0', text.length) != NULL
                              : !g_utf8_validate_len(text.bytes, text.length, NULL))
        return fail_field(&request->err, arg->name, "must be UTF-8 text, without NUL");
    if (value->text == NULL || (arg->type != ARG_LIST && slice_is(text, value->text))) {
        value->text = arena_bytes(&request->arena, text.bytes, text.length);
        if (index == 0 && arg->type == ARG_FEED && request->command->user_act == ACT_READ)
            prefetch_start(&request->prefetch, request->engine, value->text);
        return true;
    }
    if (arg->type != ARG_LIST)
        return fail_field(&request->err, arg->name, "is given twice, with different values");
    GString *joined = value->joined ?: request_own_text(request, g_string_new(value->text));
    append_text(joined, ",");
    append_bytes(joined, text.bytes, text.length);
    *value = (struct arg_value){ joined->str, .joined = joined };
    return true;
}

bool request_bind_member(struct request *request, int index, struct slice name, struct slice text)
{
    struct arg_value *value = &request->args[index];
    json_auto_t *parsed = json_loadb(text.bytes, text.length, JSON_DECODE_ANY, NULL);
    GString *object = value->joined;

    if (value->text != NULL && object == NULL)
        return fail_field(&request->err, request->command->args[index].name,
                          "is given both whole and by member");
    if (object == NULL)
        object = request_own_text(request, g_string_new("{"));
    else
        object->str[object->len - 1] = ',';
    json_write_string(object, name);
    append_text(object, ":");
    if (json_is_number(parsed) || json_is_boolean(parsed))
        json_write(object, parsed);
    else
        json_write_string(object, text);
    append_text(object, "}");
    *value = (struct arg_value){ object->str, .joined = object };
    return true;
}

static const char *quote(struct request *request, struct slice word)
{
    return arena_bytes(&request->arena, word.bytes, MIN(word.length, 64));
}

static bool refuse_command(struct request *request, struct slice word)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for_each_command(command)
        g_ptr_array_add(names, (void *)command->name);
    g_ptr_array_add(names, NULL);
    const char *nearest = nearest_word(quote(request, word), (const char *const *)names->pdata);
    return fail(&request->err, ERROR_NOT_FOUND, "unknown command '%s'%s%s", quote(request, word),
                nearest != NULL ? "; the nearest is " : "", nearest ?: "");
}

bool request_bind_words(struct request *request, const struct command *command, const struct slice *words,
                        size_t count)
{
    size_t next = 1;

    request->command = command;
    if (command == NULL)
        return refuse_command(request, words[0]);
    for (int i = 0; i < ARGS_MAX && command->args[i].name != NULL && next < count; i++)
        if (arg_is_required(&command->args[i]) && !request_bind(request, i, words[next++]))
            return false;
    for (; next < count; next += 2) {
        int index = command_arg_index(command, words[next]);

        if (index < 0 && next + 1 < count &&
            strcasecmp(quote(request, words[next]), IDEMPOTENCY_OPTION) == 0) {
            request->idempotency_key = arena_slice(&request->arena, words[next + 1]).bytes;
            continue;
        }
        if (index < 0 || arg_is_required(&command->args[index]))
            return fail_field(&request->err, quote(request, words[next]), "is not an option of %s",
                              command->name);
        if (next + 1 == count)
            return fail_field(&request->err, command->args[index].name, "needs a value");
        if (!request_bind(request, index, words[next + 1]))
            return false;
    }
    return true;
}
