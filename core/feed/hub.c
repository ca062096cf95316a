#include "feed/hub.h"

#include "base/log.h"

#define BACKLOG_BYTES_MAX ((size_t)64 * 1024 * 1024)
#define TAIL_BYTES_MAX ((size_t)64 * 1024 * 1024)
#define TAIL_TIME (120 * SECOND)
#define IDLE_WATCHES_MAX 20000

/* What one turn of the loop, or one read, takes on. */
#define TURN_STEPS 20000
#define READ_WATCHES_MAX 256
#define READ_TAPS_MAX 10000
#define READ_MOVES_MAX 1000

/* A feed that some watch taps. */
struct source {
    GQueue taps; /* the links' data are watches */
    int64_t last_noticed;
    char name[];
};

struct hub {
    struct engine *engine;
    void (*noticed)(void *context, struct watch *watch);
    void *context;
    struct event *turn;

    struct table watches;
    struct table sources;
    GQueue stale; /* by `good_until` */
    GQueue idle;  /* longest idle first */
    uint32_t layout;

    GQueue backlog;
    struct table latest_moves;
    size_t backlog_bytes;

    GQueue tail; /* every notice, oldest first */
    size_t tail_bytes;

    bool reading;
    bool stopped;
};

/* Loads either the taps of some feeds or the holders of some digests. */
struct reading {
    struct read_job job;
    struct hub *hub;
    const struct config *config;
    uint32_t layout;
    GPtrArray *digests;
    GPtrArray *feeds;
    size_t loaded;
    struct taps taps[];
};

static int64_t last_change(const struct hub *hub)
{
    return store_facts(hub->engine->store)->last_change;
}

/* A timer, so that the sockets get their turn first. */
static void schedule(struct hub *hub, int seconds)
{
    if (!hub->reading && !hub->stopped && !evtimer_pending(hub->turn, NULL))
        evtimer_add(hub->turn, &(struct timeval){ .tv_sec = seconds });
}

static bool is_watch_of(const void *watch, const void *feed)
{
    return strcmp(((const struct watch *)watch)->feed, feed) == 0;
}

static struct watch *find_watch(const struct hub *hub, const char *feed)
{
    return table_find(&hub->watches, hash_text(feed), is_watch_of, feed);
}

static bool is_source(const void *source, const void *name)
{
    return strcmp(((const struct source *)source)->name, name) == 0;
}

static struct source *find_source(const struct hub *hub, uint64_t hash, const char *name)
{
    return table_find(&hub->sources, hash, is_source, name);
}

/* Links that are in no queue have no data. */
static void leave_queue(GQueue *queue, GList *link)
{
    if (g_steal_pointer(&link->data) != NULL)
        g_queue_unlink(queue, link);
}

/* ---- Taps */

static void mark_stale(struct hub *hub, struct watch *watch, int64_t good_until)
{
    GList *before = hub->stale.tail;

    if (watch->stale.data != NULL)
        return;
    while (before != NULL && ((struct watch *)before->data)->good_until > good_until)
        before = before->prev;
    watch->good_until = good_until;
    watch->stale.data = watch;
    g_queue_insert_after_link(&hub->stale, before, &watch->stale);
    schedule(hub, 0);
}

static void check_layout(struct hub *hub, int64_t good_until)
{
    if (hub->layout == hub->engine->layout)
        return;
    hub->layout = hub->engine->layout;
    for (size_t i = 0; i < hub->watches.capacity; i++)
        if (hub->watches.slots[i].item != NULL)
            mark_stale(hub, hub->watches.slots[i].item, good_until);
}

static void drop_taps(struct hub *hub, struct watch *watch)
{
    for (struct tap *tap = watch->taps.first; tap != NULL; tap = tap->next) {
        g_queue_unlink(&tap->source->taps, &tap->listening);
        if (tap->source->taps.length == 0) {
            table_remove(&hub->sources, tap->hash, tap->source);
            g_free(tap->source);
        }
    }
    taps_clear(&watch->taps);
}

static void adopt_taps(struct hub *hub, struct watch *watch, struct taps *taps, int64_t snapshot)
{
    drop_taps(hub, watch);
    watch->taps = *taps;
    *taps = (struct taps){ 0 };
    for (struct tap *tap = watch->taps.first; tap != NULL; tap = tap->next) {
        tap->source = find_source(hub, tap->hash, tap->name);
        if (tap->source == NULL) {
            size_t size = strlen(tap->name) + 1;

            tap->source = g_malloc0(sizeof *tap->source + size);
            memcpy(tap->source->name, tap->name, size);
            table_add(&hub->sources, tap->hash, tap->source);
        }
        tap->listening.data = watch;
        g_queue_push_tail_link(&tap->source->taps, &tap->listening);
    }
    leave_queue(&hub->stale, &watch->stale);
    if (snapshot < watch->last_altered)
        mark_stale(hub, watch, snapshot);
}

/* ---- Notices */

/* A digest counts against the tail for as long as a notice has it, which is as long as the last of them. */
static void drop_notice(struct hub *hub, struct notice *notice)
{
    const GList *older = notice->of_all.prev;
    const GList *newer = notice->of_all.next;
    bool shared = (older != NULL && ((struct notice *)older->data)->digest == notice->digest) ||
                  (newer != NULL && ((struct notice *)newer->data)->digest == notice->digest);

    hub->tail_bytes -= sizeof *notice + (shared ? 0 : notice->digest->bytes);
    notice->watch->complete_after = MAX(notice->watch->complete_after, notice->digest->number);
    g_queue_unlink(&notice->watch->notices, &notice->of_watch);
    g_queue_unlink(&hub->tail, &notice->of_all);
    digest_unref(notice->digest);
    g_free(notice);
}

/* These two return the steps that they took. */
static size_t add_notice(struct hub *hub, struct watch *watch, struct digest *digest)
{
    if (watch == NULL || watch->last_noticed >= digest->number)
        return 1;
    const struct notice *last = g_queue_peek_tail(&hub->tail);
    struct notice *notice = g_new(struct notice, 1);
    *notice = (struct notice){ watch, digest_ref(digest), { .data = notice }, { .data = notice } };
    hub->tail_bytes += sizeof *notice + (last != NULL && last->digest == digest ? 0 : digest->bytes);
    g_queue_push_tail_link(&watch->notices, &notice->of_watch);
    g_queue_push_tail_link(&hub->tail, &notice->of_all);
    watch->last_noticed = digest->number;
    hub->noticed(hub->context, watch);
    return 1 + watch->subscribers.length;
}

/* The source, if what happened to the holder can matter to a watch. A quiet arrival tells nobody. */
static struct source *source_touched(const struct hub *hub, const struct holder *holder)
{
    bool matters = holder->touched && (holder->buried || holder->before.present || holder->after.reaches);

    return matters ? find_source(hub, holder->hash, holder->feed) : NULL;
}

static size_t distribute(struct hub *hub, struct digest *digest)
{
    size_t steps = 1;

    for (guint i = 0; i < digest->marked->len; i++)
        steps += add_notice(hub, find_watch(hub, digest->marked->pdata[i]), digest);
    for (guint i = 0; i < digest->moves->len; i++) {
        for_each_holder(holder, (struct move *)digest->moves->pdata[i]) {
            struct source *source = source_touched(hub, holder);

            steps++;
            if (source == NULL || source->last_noticed == digest->number)
                continue;
            source->last_noticed = digest->number;
            for (const GList *link = source->taps.head; link != NULL; link = link->next)
                steps += add_notice(hub, link->data, digest);
        }
    }
    while (hub->tail_bytes > TAIL_BYTES_MAX)
        drop_notice(hub, g_queue_peek_head(&hub->tail));
    return steps;
}

GList *watch_notices_after(const struct watch *watch, int64_t change)
{
    GList *first = NULL;

    for (GList *link = watch->notices.tail;
         link != NULL && ((struct notice *)link->data)->digest->number > change; link = link->prev)
        first = link;
    return first;
}

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return key_compare(a, b);
}

static bool is_departure(const struct watch *watch, const struct move *move, GArray *ways)
{
    bool departed = taps_trace(&watch->taps, move, ways);

    for (guint i = 0; i < ways->len; i++)
        departed &= !g_array_index(ways, struct way, i).after;
    return departed;
}

GTree *watch_departures_after(const struct watch *watch, int64_t change)
{
    GTree *departures = g_tree_new_full(compare_keys, NULL, g_free, g_free);
    g_autoptr(GArray) ways = g_array_new(FALSE, FALSE, sizeof(struct way));

    for (const GList *link = watch_notices_after(watch, change); link != NULL; link = link->next) {
        const struct digest *digest = ((struct notice *)link->data)->digest;

        for (guint i = 0; i < digest->moves->len; i++) {
            const struct move *move = digest->moves->pdata[i];

            if (is_departure(watch, move, ways))
                g_tree_insert(departures, g_memdup2(&move->key, sizeof move->key),
                              g_memdup2(&digest->number, sizeof digest->number));
        }
    }
    return departures;
}

/* ---- The backlog */

static void run_reading(struct read_job *job, struct db *db)
{
    struct reading *reading = (struct reading *)job;

    for (size_t taps = 0; reading->loaded < reading->feeds->len && taps < READ_TAPS_MAX; reading->loaded++) {
        taps_read(&reading->taps[reading->loaded], reading->feeds->pdata[reading->loaded], reading->config,
                  db);
        taps += reading->taps[reading->loaded].by_name.count;
    }
    for (guint i = 0; i < reading->digests->len; i++)
        digest_read(reading->digests->pdata[i], reading->config, db);
}

static void finish_reading(struct read_job *job)
{
    g_autofree struct reading *reading = (struct reading *)job;
    struct hub *hub = reading->hub;

    for (size_t i = 0; i < reading->loaded; i++) {
        struct watch *watch = find_watch(hub, reading->feeds->pdata[i]);

        if (watch != NULL && job->failure == NULL && reading->layout == hub->engine->layout)
            adopt_taps(hub, watch, &reading->taps[i], job->snapshot);
        taps_clear(&reading->taps[i]);
    }
    for (guint i = 0; i < reading->digests->len && job->failure == NULL; i++) {
        struct digest *digest = reading->digests->pdata[i];

        hub->backlog_bytes -= digest->bytes;
        digest_complete(digest);
        hub->backlog_bytes += digest->bytes;
    }
    if (job->failure != NULL)
        log_line(LOG_ERROR, "live updates are held up: %s", job->failure->detail);
    g_ptr_array_unref(reading->feeds);
    g_ptr_array_unref(reading->digests);
    config_unref(reading->config);
    hub->reading = false;
    schedule(hub, job->failure != NULL);
}

static bool needs_holders(const struct hub *hub, const struct digest *digest)
{
    for (guint i = 0; !digest->complete && i < digest->moves->len; i++)
        for_each_holder(holder, (struct move *)digest->moves->pdata[i])
            if (source_touched(hub, holder) != NULL)
                return true;
    return false;
}

static void start_reading(struct hub *hub, bool taps)
{
    size_t count = taps ? MIN(hub->stale.length, READ_WATCHES_MAX) : 0;
    struct reading *reading = g_malloc0(sizeof *reading + count * sizeof *reading->taps);
    size_t moves = 0;

    *reading = (struct reading){ .job = { .run = run_reading, .done = finish_reading },
                                 .hub = hub,
                                 .config = config_ref(hub->engine->config),
                                 .layout = hub->engine->layout,
                                 .digests = g_ptr_array_new(),
                                 .feeds = g_ptr_array_new_with_free_func(g_free) };
    for (const GList *link = hub->stale.head; reading->feeds->len < count; link = link->next)
        g_ptr_array_add(reading->feeds, g_strdup(((struct watch *)link->data)->feed));
    for (GList *link = hub->backlog.head; !taps && link != NULL && moves < READ_MOVES_MAX;
         link = link->next) {
        moves += 1 + ((struct digest *)link->data)->moves->len;
        if (needs_holders(hub, link->data))
            g_ptr_array_add(reading->digests, link->data);
    }
    hub->reading = true;
    store_read(hub->engine->store, &reading->job);
}

static void pop_backlog(struct hub *hub)
{
    struct digest *digest = g_queue_pop_head(&hub->backlog);

    hub->backlog_bytes -= digest->bytes;
    digest_retire(digest, &hub->latest_moves);
    digest_unref(digest);
}

static void abandon_backlog(struct hub *hub)
{
    log_line(LOG_WARNING, "live updates fell too far behind the writes, so every stream starts afresh");
    while (hub->backlog.length > 0)
        pop_backlog(hub);
    for (size_t i = 0; i < hub->watches.capacity; i++) {
        struct watch *watch = hub->watches.slots[i].item;

        if (watch != NULL) {
            watch->complete_after = last_change(hub);
            hub->noticed(hub->context, watch);
        }
    }
}

static void on_turn(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct hub *hub = context;

    if (hub->backlog_bytes > BACKLOG_BYTES_MAX)
        abandon_backlog(hub);
    for (size_t steps = 0; steps < TURN_STEPS; pop_backlog(hub)) {
        struct digest *digest = g_queue_peek_head(&hub->backlog);
        const struct watch *stale = g_queue_peek_head(&hub->stale);
        bool needs_taps = stale != NULL && (digest == NULL || stale->good_until < digest->number);

        if (needs_taps || (digest != NULL && needs_holders(hub, digest)))
            start_reading(hub, needs_taps);
        if (hub->reading || digest == NULL)
            return;
        steps += distribute(hub, digest);
    }
    schedule(hub, 0);
}

static void hear_change(void *context, const struct change *change)
{
    struct hub *hub = context;
    bool wanted = false;

    if (hub->watches.count == 0 || hub->stopped)
        return;
    check_layout(hub, change->number - 1);
    for (const struct change_event *event = change->events; event != NULL; event = event->next) {
        struct watch *watch = NULL;

        if (event->kind == EVENT_ENTRY)
            wanted = wanted || find_source(hub, hash_text(event->name), event->name) != NULL;
        else if (event->kind == EVENT_OBJECT)
            wanted = wanted || (event->object == OBJECT_MARKS && find_watch(hub, event->name) != NULL);
        else if (event->kind == EVENT_FEED && event->feed.sources_changed)
            watch = find_watch(hub, event->name);
        if (watch != NULL) {
            watch->last_altered = change->number;
            mark_stale(hub, watch, change->number - 1);
        }
    }
    /* Stale taps cannot tell what is wanted, and an earlier digest may have to undo this one. */
    if (!wanted && hub->stale.length == 0 && hub->backlog.length == 0)
        return;
    struct digest *digest = digest_new(change, hub->engine->config, &hub->latest_moves);
    g_queue_push_tail(&hub->backlog, digest);
    hub->backlog_bytes += digest->bytes;
    schedule(hub, 0);
}

/* ---- Watches */

struct watch *watch_open(struct hub *hub, const char *feed, bool lingers)
{
    struct watch *watch = find_watch(hub, feed);

    if (watch == NULL) {
        size_t size = strlen(feed) + 1;

        watch = g_malloc0(sizeof *watch + size);
        memcpy(watch->feed, feed, size);
        watch->hash = hash_text(feed);
        watch->complete_after = watch->last_altered = watch->last_noticed = last_change(hub);
        table_add(&hub->watches, watch->hash, watch);
        mark_stale(hub, watch, watch->complete_after);
    }
    leave_queue(&hub->idle, &watch->idle);
    watch->lingers |= lingers;
    return watch;
}

static void free_watch(struct hub *hub, struct watch *watch)
{
    while (watch->notices.length > 0)
        drop_notice(hub, g_queue_peek_head(&watch->notices));
    drop_taps(hub, watch);
    leave_queue(&hub->stale, &watch->stale);
    leave_queue(&hub->idle, &watch->idle);
    table_remove(&hub->watches, watch->hash, watch);
    g_free(watch);
}

void watch_release(struct hub *hub, struct watch *watch)
{
    if (!watch->lingers) {
        free_watch(hub, watch);
        return;
    }
    watch->idle_since = g_get_monotonic_time();
    watch->idle.data = watch;
    g_queue_push_tail_link(&hub->idle, &watch->idle);
    if (hub->idle.length > IDLE_WATCHES_MAX)
        free_watch(hub, g_queue_peek_head(&hub->idle));
}

void hub_tidy(struct hub *hub)
{
    int64_t oldest_idle = g_get_monotonic_time() - TAIL_TIME;
    int64_t oldest_change = clock_now(&hub->engine->clock) - TAIL_TIME;
    struct notice *notice = NULL;
    struct watch *watch = NULL;

    while ((watch = g_queue_peek_head(&hub->idle)) != NULL && watch->idle_since < oldest_idle)
        free_watch(hub, watch);
    while ((notice = g_queue_peek_head(&hub->tail)) != NULL && notice->digest->time < oldest_change)
        drop_notice(hub, notice);
    check_layout(hub, last_change(hub));
}

struct hub *hub_new(struct engine *engine, void (*noticed)(void *context, struct watch *watch), void *context)
{
    struct hub *hub = g_new(struct hub, 1);

    *hub = (struct hub){ .engine = engine,
                         .noticed = noticed,
                         .context = context,
                         .turn = evtimer_new(engine->base, on_turn, hub),
                         .layout = engine->layout };
    store_observe(engine->store, hear_change, hub);
    return hub;
}

void hub_stop(struct hub *hub)
{
    hub->stopped = true;
    evtimer_del(hub->turn);
}

void hub_free(struct hub *hub)
{
    while (hub->idle.length > 0)
        free_watch(hub, g_queue_peek_head(&hub->idle));
    while (hub->backlog.length > 0)
        pop_backlog(hub);
    table_clear(&hub->watches);
    table_clear(&hub->sources);
    table_clear(&hub->latest_moves);
    event_free(hub->turn);
    g_free(hub);
}
