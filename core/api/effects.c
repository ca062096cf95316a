#include "api/effects.h"

#include "api/following.h"
#include "api/notification.h"
#include "notify/posting.h"
#include "store/quotas.h"

bool effects_apply_set(struct effects *effects, json_t *object)
{
    json_auto_t *set = g_steal_pointer(&effects->set);
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(set, name, value) {
        if (json_is_null(value))
            json_object_del(object, name);
        else
            json_object_set(object, name, value);
    }
    return json_object_size(set) > 0;
}

static bool is_same_limit(const void *item, const void *wanted)
{
    const struct limit_effect *a = item;
    const struct limit_effect *b = wanted;

    return a->per == b->per && strcmp(a->key, b->key) == 0;
}

void effects_add_limits(struct change *change, struct key key, const struct effects *effects, size_t count)
{
    __attribute__((cleanup(table_clear))) struct table distinct = { 0 };
    g_autoptr(GPtrArray) limits = g_ptr_array_new();

    for (const struct effects *of_home = effects; of_home < effects + count; of_home++) {
        for (struct limit_effect *limit = of_home->limits; limit < of_home->limits + of_home->limit_count;
             limit++) {
            struct limit_effect *same = table_find(&distinct, hash_text(limit->key), is_same_limit, limit);

            if (same == NULL) {
                table_add(&distinct, hash_text(limit->key), limit);
                g_ptr_array_add(limits, limit);
            } else if (limit->max < same->max) {
                *same = *limit;
            }
        }
    }
    for (guint i = 0; i < limits->len; i++) {
        const struct limit_effect *limit = limits->pdata[i];

        change_use_quota(change, &(struct quota){ limit->key, limit->max, limit->per, limit->message, key });
    }
}

bool effects_add_follows(struct request *request, struct change *change, const struct effects *effects)
{
    for (size_t i = 0; i < effects->follow_count; i++) {
        const struct follow_effect *effect = &effects->follows[i];
        struct follow follow = { .source = effect->source,
                                 .target = effect->target,
                                 .history =
                                     effect->history != UNDECIDED ? effect->history : COPY_LIMIT_DEFAULT,
                                 .optional = true };

        if (following_add(request, change, &follow, false) == NULL && request->err.kind == ERROR_UNAVAILABLE)
            return false;
    }
    request->err.kind = ERROR_NONE;
    return true;
}

void effects_add_notices(struct request *request, struct change *change, struct notices notices,
                         const struct occasion *occasion)
{
    for (size_t i = 0; i < notices.count; i++) {
        struct posting posting = posting_from(request->engine, &notices.items[i]);

        posting.sender = posting.sender ?: occasion->sender;
        posting.activity = occasion->activity;
        posting.cause = occasion->cause;
        posting.only_if_new = occasion->follow;
        if (g_strcmp0(posting.user, posting.sender) != 0)
            notification_post(request, change, &posting, false);
    }
}

void effects_add_notifications(struct request *request, struct change *change, const struct effects *effects,
                               size_t count, const struct occasion *occasion)
{
    for (const struct effects *of_home = effects; of_home < effects + count; of_home++) {
        for (size_t i = 0; i < of_home->recall_count; i++) {
            const struct recall *recall = &of_home->recalls[i];
            struct notification_filter filter = {
                .key = recall->key, .user = recall->user, .reason = recall->reason, .sender = recall->sender
            };

            change_cancel_notifications(change, &filter, "cancelled by a script");
        }
    }
    for (size_t i = 0; i < count; i++)
        effects_add_notices(request, change, effects[i].notices, occasion);
}
