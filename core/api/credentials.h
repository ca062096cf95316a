/* The API key and the secret that signs tokens. */
#pragma once

#include "base/error.h"

struct credentials {
    char *key;
    char *secret;
};

/* From FRESHET_KEY and FRESHET_SECRET, else from the data folder. With `generate`, makes the folder's pair
 * if it has none; the caller must hold the folder's lock. */
bool credentials_load(struct credentials *credentials, const char *folder, bool generate, struct error *err);
void credentials_clear(struct credentials *credentials);
