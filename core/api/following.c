#include "api/following.h"

#include "api/access.h"
#include "api/arguments.h"
#include "api/effects.h"
#include "base/name.h"

static bool decide(struct request *request, struct follow *follow, bool imported, struct notices *notices)
{
    struct policy *policy = request->engine->policy;
    struct follow_facts facts = { follow->source, follow->target, follow->data, access_user(request),
                                  imported };
    struct follow_decision decision = { .cap = UNDECIDED, .history = UNDECIDED };

    if (check_feed(request, "source", follow->source) == NULL)
        return false;
    const struct group *group = check_feed(request, "target", follow->target);
    if (group == NULL)
        return false;
    if (group->kind != GROUP_FLAT)
        return fail_field(&request->err, "target", "must be a flat feed, and %s is not", follow->target);
    if (strcmp(follow->source, follow->target) == 0)
        return fail_field(&request->err, "target", "is the source: a feed cannot follow itself");
    if (policy_defines(policy, HOOK_ON_FOLLOW) && !policy_on_follow(policy, &facts, &decision, &request->err))
        return false;
    if (decision.history != UNDECIDED &&
        (follow->history == WHOLE_HISTORY || decision.history < follow->history))
        follow->history = decision.history;
    follow->cap = decision.cap != UNDECIDED ? decision.cap : NO_CAP;
    follow->pending = decision.pending;
    *notices = decision.notices;
    follow->time = clock_stamp(&request->engine->clock);
    return true;
}

const enum follow_outcome *following_add(struct request *request, struct change *change,
                                         struct follow *follow, bool imported)
{
    struct notices notices = { 0 };

    if (!decide(request, follow, imported, &notices))
        return NULL;
    const enum follow_outcome *outcome = change_follow(change, follow);
    if (!imported)
        effects_add_notices(
            request, change, notices,
            &(struct occasion){ feed_name_id(follow->source), KEY_BOTTOM, KEY_BOTTOM, outcome });
    return outcome;
}
