#include "api/command.h"

const struct command reaction_commands[] = { { 0 } };
