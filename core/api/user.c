#include "api/command.h"

const struct command user_commands[] = { { 0 } };
