/* Starts the listeners, runs the loop, and drains on SIGTERM or SIGINT. */
#pragma once

#include "api/api.h"

/* The file in the data folder that holds the TCP address, for the command line to find the server by. */
#define ADDRESS_FILE "address"

struct server_options {
    const char *http; /* NULL for the configuration's, else the default */
    const char *tcp;
    void (*ready)(const struct api *api, const char *http, const char *tcp);
};

/* A loop with the settings that suit us. */
struct event_base *server_new_loop(void);

/* Opens the api's store, and returns once it is idle again. */
bool server_run(struct api *api, struct event_base *base, const struct server_options *options,
                struct error *err);
