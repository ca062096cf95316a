#include "notify/posting.h"

#include "base/json.h"

struct posting posting_from(struct engine *engine, const struct notice_terms *notice)
{
    return (struct posting){ .user = notice->user,
                             .followers = notice->followers,
                             .sender = notice->sender,
                             .key = notice->key,
                             .reason = notice->reason,
                             .only_method = notice->method,
                             .attributes = notice->attributes,
                             .scheduled_for = clock_now(&engine->clock) + notice->delay,
                             .activity = KEY_BOTTOM,
                             .cause = KEY_BOTTOM };
}

/* A column's value as text, or else an attribute's. */
static const char *value_of(const struct posting *posting, const char *name, struct arena *arena)
{
    char id[KEY_TEXT_SIZE] = "";

    if (strcmp(name, "key") == 0)
        return posting->key ?: "";
    if (strcmp(name, "from_user_id") == 0)
        return posting->sender ?: "";
    if (strcmp(name, "activity_id") != 0)
        return arena_slice(arena, json_find_member(posting->attributes, slice_of(name))).bytes ?: "";
    if (!key_equal(posting->activity, KEY_BOTTOM))
        key_format(posting->activity, id);
    return arena_text(arena, id);
}

static const char *repeat_of(const struct posting *posting, struct arena *arena)
{
    g_autofree char *text = g_strjoin("\n", posting->sender ?: "", value_of(posting, "activity_id", arena),
                                      posting->key ?: "", NULL);

    return arena_text(arena, text);
}

void posting_plan(const struct engine *engine, struct posting *posting, struct arena *arena)
{
    const struct reason *reason = policy_reason(engine->policy, posting->reason);

    posting->critical = reason->critical;
    posting->plans = arena_new(arena, struct row_plan, reason->channel_count);
    for (const struct reason_method *channel = reason->channels;
         channel < reason->channels + reason->channel_count; channel++) {
        if (posting->only_method != NULL && strcmp(posting->only_method, channel->method) != 0)
            continue;
        struct row_plan *plan = &posting->plans[posting->plan_count++];
        *plan = (struct row_plan){ .method = channel->method,
                                   .delay = channel->delay,
                                   .digest = channel->digest,
                                   .attempts_max = channel->attempts,
                                   .throttle_max = channel->throttle_max,
                                   .throttle_per = channel->throttle_per };
        if (channel->batches)
            plan->bundle = channel->batch_by != NULL ? value_of(posting, channel->batch_by, arena) : "";
        if (channel->throttle_max > 0)
            plan->throttle = channel->throttles_repeats ? repeat_of(posting, arena) : "";
    }
}
