#include "base/zone.h"

#include "base/clock.h"

#include <string.h>

#define ZONE_FOLDER "/usr/share/zoneinfo"

GTimeZone *zone_find(const char *name)
{
    static GMutex lock;
    static GHashTable *zones;
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    zones = zones ?: g_hash_table_new(g_str_hash, g_str_equal);
    GTimeZone *zone = g_hash_table_lookup(zones, name);
    /* GLib would also take any file's path, and rules such as "XYZ3". */
    if (zone != NULL || !g_regex_match_simple("^[A-Z][\\w+-]*(/[\\w+-]+)*\\z", name, 0, 0))
        return zone;
    g_autofree char *path = g_build_filename(ZONE_FOLDER, name, NULL);
    zone = strcmp(name, "UTC") == 0 ? g_time_zone_new_utc() : g_time_zone_new_identifier(path);
    if (zone != NULL)
        g_hash_table_insert(zones, g_strdup(name), zone);
    return zone;
}

bool minute_parse(const char *text, int *minute)
{
    if (text == NULL || !g_regex_match_simple("^([01]?[0-9]|2[0-3]):[0-5][0-9]\\z", text, 0, 0))
        return false;
    *minute = (int)(60 * strtol(text, NULL, 10) + strtol(strchr(text, ':') + 1, NULL, 10));
    return true;
}

static GDateTime *local_time(GTimeZone *zone, int64_t time)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time / SECOND);

    return g_date_time_to_timezone(utc, zone);
}

int zone_minute_at(GTimeZone *zone, int64_t time)
{
    g_autoptr(GDateTime) local = local_time(zone, time);

    return 60 * g_date_time_get_hour(local) + g_date_time_get_minute(local);
}

int64_t zone_next_time(GTimeZone *zone, int64_t time, int minute)
{
    g_autoptr(GDateTime) local = local_time(zone, time);
    GDate day = { 0 };

    g_date_set_dmy(&day, g_date_time_get_day_of_month(local), g_date_time_get_month(local),
                   g_date_time_get_year(local));
    for (;; g_date_add_days(&day, 1)) {
        g_autoptr(GDateTime) then = g_date_time_new(zone, g_date_get_year(&day), g_date_get_month(&day),
                                                    g_date_get_day(&day), minute / 60, minute % 60, 0);

        if (then != NULL && g_date_time_to_unix(then) * SECOND > time)
            return g_date_time_to_unix(then) * SECOND;
    }
}
