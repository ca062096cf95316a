#include "api/command.h"

const struct command endpoint_commands[] = { { 0 } };
