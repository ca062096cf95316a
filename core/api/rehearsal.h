/* Shows the newest stored activities and follows to a policy that is not live, a slice at a time, so that the
 * loop keeps serving. It writes nothing, and the calls that it makes are not counted as traffic. */
#pragma once

#include "api/request.h"
#include "script/inspect.h"
#include "store/entries.h"

/* A feed that holds an activity, with a recent follower. It recurs for followers of other groups. */
struct place {
    struct feed_facts feed;
    struct follow_facts *follow; /* NULL if nobody follows it */
};

struct sample {
    const struct record *record;
    const struct home *homes;
    size_t home_count;
    struct names routes;        /* where scripts sent it */
    const struct place *places; /* the first few only */
    size_t place_count;
};

struct sampled_follow {
    struct follow_facts facts;
    struct feed_facts source;
    struct feed_facts target;
};

struct rehearsal {
    struct request *request;
    struct policy *policy;
    size_t limit; /* of activities, and of follows */

    /* Either returns false, with the request's error set, to stop. `take_follow` may be NULL. */
    bool (*take_activity)(struct rehearsal *rehearsal, const struct sample *sample);
    bool (*take_follow)(struct rehearsal *rehearsal, const struct sampled_follow *follow);
    void (*done)(struct rehearsal *rehearsal, bool ok);

    /* Set by rehearsal_start. The tallies hold the calls made so far. */
    size_t activities_taken;
    size_t follows_taken;
    struct tally *tally;
    struct tally *live_tally;
    struct rehearsal_state *state;
};

/* Fails if another policy goes live meanwhile, or the server is stopping. Freed with the request. */
void rehearsal_start(struct rehearsal *rehearsal);

/* The aggregated or notification feed that shows the activity here, or NULL. */
const char *place_grouping_feed(const struct place *place, const struct policy *policy);

/* The fields that were sent or set, private ones too. A new reference. */
json_t *sample_fields(const struct sample *sample);

/* Computes the values that a read of this activity would, until one fails. */
void sample_compute(const struct sample *sample, struct policy *policy);
