#include "api/command.h"

extern const struct command page_commands[], notification_commands[], notification_list_commands[],
    notification_claim_commands[], recipient_commands[], test_clock_commands[], count_commands[],
    follow_commands[], follow_import_commands[], follow_list_commands[], events_commands[],
    endpoint_commands[], privacy_commands[], post_commands[], edit_commands[], lookup_commands[],
    relation_commands[], user_commands[], collection_commands[], reaction_commands[],
    reaction_list_commands[], status_commands[], reload_commands[], replay_commands[];

const struct command *const command_lists[] = {
    page_commands,
    count_commands,
    follow_commands,
    follow_import_commands,
    follow_list_commands,
    events_commands,
    endpoint_commands,
    privacy_commands,
    post_commands,
    edit_commands,
    lookup_commands,
    relation_commands,
    user_commands,
    collection_commands,
    reaction_commands,
    reaction_list_commands,
    notification_commands,
    notification_list_commands,
    notification_claim_commands,
    recipient_commands,
    test_clock_commands,
    status_commands,
    reload_commands,
    replay_commands,
    NULL,
};

#define CASE_BIT ('a' ^ 'A')

static inline bool spells(struct slice text, const char *name)
{
    return name != NULL && text.length > 0 && (text.bytes[0] | CASE_BIT) == (name[0] | CASE_BIT) &&
           strlen(name) == text.length && strncasecmp(text.bytes, name, text.length) == 0;
}

const struct command *command_named(struct slice name)
{
    for_each_command(command)
        if (spells(name, command->name))
            return command;
    return NULL;
}

int command_arg_index(const struct command *command, struct slice name)
{
    for (int i = 0; i < ARGS_MAX && command->args[i].name != NULL; i++)
        if (spells(name, command->args[i].name) || spells(name, command->args[i].alias))
            return i;
    return -1;
}

bool command_writes_with(const struct command *command, const struct slice *words, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (spells(words[i], command->writes_with[0]) || spells(words[i], command->writes_with[1]) ||
            spells(words[i], IDEMPOTENCY_OPTION))
            return true;
    return false;
}
