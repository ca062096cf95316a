/* Live updates as Server-Sent Events. */
#pragma once

#include "api/request.h"
#include "io/http.h"

/* Arranges for a routed feed.events request to become a stream if it succeeds, and takes its token from the
 * query if it has none. A refusal goes to the request's own `respond`. */
bool sse_prepare(struct request *request, struct http_server *server, struct evhttp_request *http);
