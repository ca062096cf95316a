#include "base/clock.h"

#include <glib.h>
#include <string.h>
#include <time.h>

#define YEAR_1600 (INT64_C(-11676096000) * SECOND)
#define YEAR_5000 (INT64_C(95617584000) * SECOND)

int64_t clock_now(const struct clock *clock)
{
    return clock->frozen != 0 ? clock->frozen : g_get_real_time();
}

int64_t clock_stamp(struct clock *clock)
{
    int64_t now = clock_now(clock);

    clock->last = MAX(now, clock->last + 1);
    return clock->last;
}

/* GLib reads the seconds as a double and so can lose the last microsecond. Takes the fraction out of `text`.
 */
static int64_t cut_fraction(char *text)
{
    char *point = strpbrk(text, ".,");
    int64_t micros = 0;

    if (point == NULL || !g_ascii_isdigit(point[1]))
        return 0;
    char *digit = point + 1;
    for (int64_t unit = SECOND / 10; g_ascii_isdigit(*digit); digit++, unit /= 10)
        micros += (*digit - '0') * unit;
    memmove(point, digit, strlen(digit) + 1);
    return micros;
}

bool time_parse(const char *text, int64_t *time)
{
    g_autofree char *whole = g_ascii_strup(text, -1);
    int64_t micros = cut_fraction(whole);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(whole, utc);

    if (parsed == NULL)
        return false;
    *time = g_date_time_to_unix(parsed) * SECOND + micros;
    return *time >= YEAR_1600 && *time < YEAR_5000;
}

void time_format(int64_t time, char text[TIME_TEXT_SIZE])
{
    int64_t micros = (time % SECOND + SECOND) % SECOND;
    time_t seconds = (time - micros) / SECOND;
    struct tm parts;

    gmtime_r(&seconds, &parts);
    g_snprintf(text, TIME_TEXT_SIZE, "%04d-%02d-%02dT%02d:%02d:%02d.%06d", parts.tm_year + 1900,
               parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, (int)micros);
}

bool duration_parse(const char *text, int64_t *duration)
{
    static const struct {
        const char *name;
        int64_t size;
    } units[] = { { "ms", SECOND / 1000 }, { "s", SECOND },         { "m", 60 * SECOND },
                  { "h", 3600 * SECOND },  { "d", 86400 * SECOND }, { "w", 604800 * SECOND } };
    char *unit = NULL;
    double amount = g_ascii_strtod(text, &unit);

    if (!g_ascii_isdigit(text[0]))
        return false;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        double micros = amount * (double)units[i].size;

        if (g_ascii_strcasecmp(unit, units[i].name) == 0 && micros < (double)YEAR_5000) {
            *duration = (int64_t)micros;
            return true;
        }
    }
    return false;
}
