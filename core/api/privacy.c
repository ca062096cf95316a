#include "api/command.h"

const struct command privacy_commands[] = { { 0 } };
