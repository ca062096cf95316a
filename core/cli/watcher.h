/* Tells when files are saved. It watches their folders, since many editors save by renaming a new file. */
#pragma once

#include <event2/event.h>
#include <glib.h>

struct watcher;

/* `changed` runs once the files have been quiet for a moment. */
struct watcher *watcher_new(struct event_base *base, void (*changed)(void *context), void *context);
void watcher_free(struct watcher *watcher);

/* Replaces the absolute paths that are watched. They need not exist. Logs those that cannot be watched. */
void watcher_set(struct watcher *watcher, const GPtrArray *paths);
