#include "store/db.h"

const char *const reaction_tables[] = { NULL };
