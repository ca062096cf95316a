#include "api/command.h"

const struct command reload_commands[] = { { 0 } };
