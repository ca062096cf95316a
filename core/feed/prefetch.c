#include "feed/prefetch.h"

#include "feed/objects.h"
#include "feed/view.h"

#define USUAL_PAGE 21

void prefetch_start(struct prefetch *prefetch, const struct engine *engine, const char *feed)
{
    /* The reader is most often the feed's owner. */
    *prefetch = (struct prefetch){ hash_text(feed),
                                   object_hash(OBJECT_HIDDEN_USERS,
                                               strchr(feed, ':') != NULL ? strchr(feed, ':') + 1 : feed),
                                   PREFETCH_FEED };
    table_prefetch(&engine->feeds, prefetch->feed_hash);
    table_prefetch(&engine->objects, prefetch->owner_hash);
}

static void prefetch_top(const struct run *inbox, enum prefetch_step step)
{
    for (uint32_t i = inbox->count; i > 0 && i + USUAL_PAGE > inbox->count; i--)
        __builtin_prefetch(step == PREFETCH_INBOX ? (const void *)&inbox->items[i - 1] : inbox->items[i - 1]);
}

void prefetch_advance(struct prefetch *prefetch, const struct engine *engine)
{
    if (prefetch->feed_hash == 0 || prefetch->step == PREFETCH_STEPS)
        return;
    enum prefetch_step step = prefetch->step++;
    const struct feed *feed = table_find(&engine->feeds, prefetch->feed_hash, NULL, NULL);
    if (feed != NULL && step == PREFETCH_FEED) {
        __builtin_prefetch(&feed->view);
        __builtin_prefetch(feed->name);
        object_prefetch(table_find(&engine->objects, prefetch->owner_hash, NULL, NULL));
    } else if (feed != NULL && feed->view != NULL && step == PREFETCH_VIEW) {
        __builtin_prefetch(&feed->view->inbox);
        __builtin_prefetch(&feed->view->link_count);
    } else if (feed != NULL && feed->view != NULL) {
        prefetch_top(&feed->view->inbox, step);
    }
}
