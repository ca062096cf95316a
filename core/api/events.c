#include "api/command.h"

const struct command events_commands[] = { { 0 } };
