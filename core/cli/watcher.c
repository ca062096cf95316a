#include "cli/watcher.h"

#include "base/log.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#define QUIET_MICROSECONDS 100000
#define FOLDER_GONE (IN_DELETE_SELF | IN_MOVE_SELF)
#define FILE_CHANGED (IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE)

struct watcher {
    struct event_base *base;
    void (*changed)(void *context);
    void *context;
    int inotify; /* -1 until there is something to watch */
    struct event *readable;
    struct event *quiet;
    GHashTable *folders; /* from a watch descriptor to the set of names that matter in it */
};

static GHashTable *new_folders(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
}

static bool matters(const struct watcher *watcher, const struct inotify_event *event)
{
    GHashTable *names = g_hash_table_lookup(watcher->folders, GINT_TO_POINTER(event->wd));

    if (names == NULL)
        return (event->mask & IN_Q_OVERFLOW) != 0;
    return event->len > 0 ? g_hash_table_contains(names, event->name) : (event->mask & FOLDER_GONE) != 0;
}

static void on_readable(evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    const struct watcher *watcher = context;
    _Alignas(struct inotify_event) char events[4096];
    ssize_t length = read(descriptor, events, sizeof events);

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (struct inotify_event *)(events + at);

        if (matters(watcher, event))
            event_add(watcher->quiet, &(struct timeval){ .tv_usec = QUIET_MICROSECONDS });
        at += (ssize_t)(sizeof *event + event->len);
    }
}

static void on_quiet(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    const struct watcher *watcher = context;

    watcher->changed(watcher->context);
}

struct watcher *watcher_new(struct event_base *base, void (*changed)(void *context), void *context)
{
    struct watcher *watcher = g_new(struct watcher, 1);

    *watcher = (struct watcher){ base,
                                 changed,
                                 context,
                                 .inotify = -1,
                                 .quiet = evtimer_new(base, on_quiet, watcher),
                                 .folders = new_folders() };
    return watcher;
}

void watcher_free(struct watcher *watcher)
{
    if (watcher->inotify >= 0) {
        event_free(watcher->readable);
        close(watcher->inotify);
    }
    event_free(watcher->quiet);
    g_hash_table_unref(watcher->folders);
    g_free(watcher);
}

static bool open_inotify(struct watcher *watcher)
{
    if (watcher->inotify < 0 && (watcher->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0) {
        watcher->readable =
            event_new(watcher->base, watcher->inotify, EV_READ | EV_PERSIST, on_readable, watcher);
        event_add(watcher->readable, NULL);
    }
    return watcher->inotify >= 0;
}

/* Where a folder is missing, it is the folder's own arrival that is watched for. */
static void watch(struct watcher *watcher, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);

    while (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        g_autofree char *missing = g_steal_pointer(&folder);

        g_free(name);
        name = g_path_get_basename(missing);
        folder = g_path_get_dirname(missing);
    }
    int watched =
        open_inotify(watcher) ? inotify_add_watch(watcher->inotify, folder, FILE_CHANGED | FOLDER_GONE) : -1;
    if (watched < 0) {
        log_line(LOG_WARNING, "cannot watch %s: %s", path, g_strerror(errno));
        return;
    }
    GHashTable *names = g_hash_table_lookup(watcher->folders, GINT_TO_POINTER(watched));
    if (names == NULL) {
        names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(watcher->folders, GINT_TO_POINTER(watched), names);
    }
    g_hash_table_add(names, g_steal_pointer(&name));
}

/* A folder that stays keeps its watch descriptor, so no save is lost in between. */
void watcher_set(struct watcher *watcher, const GPtrArray *paths)
{
    g_autoptr(GHashTable) before = watcher->folders;
    GHashTableIter folders;
    void *watched = NULL;

    watcher->folders = new_folders();
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *behind_links = realpath(paths->pdata[i], NULL);

        watch(watcher, paths->pdata[i]);
        if (behind_links != NULL)
            watch(watcher, behind_links);
    }
    g_hash_table_iter_init(&folders, before);
    while (g_hash_table_iter_next(&folders, &watched, NULL))
        if (!g_hash_table_contains(watcher->folders, watched))
            inotify_rm_watch(watcher->inotify, GPOINTER_TO_INT(watched));
    if (paths->len == 0)
        event_del(watcher->quiet);
}
