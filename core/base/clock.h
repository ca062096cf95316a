/* Times, as microseconds since 1970 in UTC, and the clock that stamps changes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SECOND INT64_C(1000000)
#define TIME_TEXT_SIZE sizeof "2021-05-26T14:23:33.918391"

struct clock {
    int64_t last;   /* the latest stamp given out */
    int64_t frozen; /* if not 0, stands in for the system's time */
};

int64_t clock_now(const struct clock *clock);

/* Later than every earlier stamp, even if the system's time steps back. */
int64_t clock_stamp(struct clock *clock);

/* ISO 8601; no zone means UTC. Refuses the years that an activity id cannot hold. */
bool time_parse(const char *text, int64_t *time);
void time_format(int64_t time, char text[TIME_TEXT_SIZE]);

/* A number and one of ms, s, m, h, d, w, such as "10m". */
bool duration_parse(const char *text, int64_t *duration);
