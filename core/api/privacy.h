/* Exporting and erasing what belongs to a user. */
#pragma once

#include "api/api.h"

/* Goes on with the erasures that a crash or a stop cut short. */
void privacy_resume(struct api *api);
