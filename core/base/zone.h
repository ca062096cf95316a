/* Time zones, and times of day in them. Safe on any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* By its IANA name; NULL if the system knows none such. It is kept for good, since loading one is slow. */
GTimeZone *zone_find(const char *name);

/* "09:30", as minutes after midnight. */
bool minute_parse(const char *text, int *minute);

int zone_minute_at(GTimeZone *zone, int64_t time);

/* The first time after `time` that the zone's clocks show this minute. A day has one, even if they skip or
 * repeat it. */
int64_t zone_next_time(GTimeZone *zone, int64_t time, int minute);
