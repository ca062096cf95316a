/* Finds a URL's command in the table, and binds its arguments. Failure sets the request's error. */
#pragma once

#include "api/request.h"

/* `path` is still escaped. */
bool route_path(struct request *request, int method, const char *path);

/* Also checks `api_key`, if it is given. Unknown parameters are ignored. */
bool route_query(struct request *request, const char *query);
