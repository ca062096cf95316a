#include "store/db.h"

const char *const document_tables[] = { NULL };
