/* Exporting and erasing what belongs to a user. */
#pragma once

#include "api/request.h"

/* Goes on with the erasures that a crash or a stop cut short. */
void privacy_resume(struct api *api);

/* Works off the list of erasures, and then ends the request. */
void privacy_finish(struct request *request);
