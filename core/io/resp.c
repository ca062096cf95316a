#include "io/resp.h"

#define INLINE_MAX (16 * 1024)
#define DIGITS_MAX 10

static enum resp_status broken(struct resp_command *command, const char *problem)
{
    command->problem = problem;
    return RESP_BROKEN;
}

/* A marker, digits and CRLF, at command->length. */
static enum resp_status read_number(struct slice input, char marker, struct resp_command *command,
                                    size_t *number)
{
    const char *start = input.bytes + command->length;
    const char *end = input.bytes + input.length;
    const char *at = start + 1;

    if (start == end)
        return RESP_PARTIAL;
    if (*start != marker)
        return broken(command, "each word must be a bulk string");
    for (*number = 0; at < end && g_ascii_isdigit(*at) && at - start <= DIGITS_MAX; at++)
        *number = *number * 10 + (*at - '0');
    if (at == end || (at + 1 == end && *at == '\r'))
        return RESP_PARTIAL;
    if (at == start + 1 || at[0] != '\r' || at[1] != '\n')
        return broken(command, "a length is not a number");
    command->length += at + 2 - start;
    return RESP_COMPLETE;
}

static enum resp_status parse_array(struct slice input, size_t size_max, struct resp_command *command)
{
    size_t count = 0;
    size_t length = 0;
    enum resp_status status = read_number(input, '*', command, &count);

    if (status == RESP_COMPLETE && count > RESP_WORDS_MAX)
        return broken(command, "the command has too many words");
    while (status == RESP_COMPLETE && command->count < count) {
        if ((status = read_number(input, '$', command, &length)) != RESP_COMPLETE)
            break;
        if (command->length + length > size_max)
            return broken(command, "the command is too large");
        if (command->length + length + 2 > input.length)
            return RESP_PARTIAL;
        const char *word = input.bytes + command->length;
        if (word[length] != '\r' || word[length + 1] != '\n')
            return broken(command, "a word does not end where its length says");
        command->words[command->count++] = (struct slice){ word, length };
        command->length += length + 2;
    }
    return status;
}

/* For people at a terminal. A word in single quotes may hold spaces. */
static enum resp_status parse_line(struct slice input, struct resp_command *command)
{
    const char *end = memchr(input.bytes, '\n', MIN(input.length, INLINE_MAX));

    if (end == NULL)
        return input.length < INLINE_MAX ? RESP_PARTIAL : broken(command, "the line is too long");
    command->length = end + 1 - input.bytes;
    for (const char *at = input.bytes; at < end; at++) {
        if (g_ascii_isspace(*at))
            continue;
        bool quoted = *at == '\'';
        const char *word = at += quoted;
        while (at < end && (quoted ? *at != '\'' : !g_ascii_isspace(*at)))
            at++;
        if (quoted && at == end)
            return broken(command, "a quote is not closed");
        if (command->count == RESP_WORDS_MAX)
            return broken(command, "the command has too many words");
        command->words[command->count++] = (struct slice){ word, at - word };
    }
    return RESP_COMPLETE;
}

enum resp_status resp_parse(struct slice input, size_t size_max, struct resp_command *command)
{
    command->count = command->length = 0;
    if (input.length == 0)
        return RESP_PARTIAL;
    return input.bytes[0] == '*' ? parse_array(input, size_max, command) : parse_line(input, command);
}

void resp_write_bulk(GString *out, struct slice text)
{
    append_text(out, "$");
    append_integer(out, (int64_t)text.length);
    append_text(out, "\r\n");
    append_bytes(out, text.bytes, text.length);
    append_text(out, "\r\n");
}
