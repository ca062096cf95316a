/* Turns a notice into what the store needs to make its rows, by the live reasons. */
#pragma once

#include "feed/engine.h"
#include "script/reasons.h"
#include "store/notifications.h"

/* A posting with no plans yet, no activity and no cause. It borrows from the notice. */
struct posting posting_from(struct engine *engine, const struct notice_terms *notice);

/* Fills in the plans, in `arena`. The reason must be declared. */
void posting_plan(const struct engine *engine, struct posting *posting, struct arena *arena);
