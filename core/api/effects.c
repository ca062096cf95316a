#include "api/effects.h"

#include "api/following.h"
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

        if (following_decide(request, &follow, false))
            change_follow(change, &follow);
        else if (request->err.kind == ERROR_UNAVAILABLE)
            return false;
    }
    request->err.kind = ERROR_NONE;
    return true;
}
