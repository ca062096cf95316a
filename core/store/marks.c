#include "store/db.h"

const char *const mark_tables[] = { NULL };
