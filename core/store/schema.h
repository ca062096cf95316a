/* The tables, and the version of their format. */
#pragma once

#include "store/db.h"

/* Creates the tables in an empty file. Refuses, untouched, a file of another program or format. */
bool schema_prepare(struct db *db, const char *path, struct error *err);
