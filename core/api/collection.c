#include "api/command.h"

const struct command collection_commands[] = { { 0 } };
