#include "feed/grouping.h"

#include "base/json.h"

bool group_key(G_GNUC_UNUSED struct engine *engine, G_GNUC_UNUSED const struct group *group,
               const struct record *record, G_GNUC_UNUSED const char *feed, GString *key,
               G_GNUC_UNUSED struct error *err)
{
    json_auto_t *verb = json_read_own(record_field(record, slice_of("verb")));
    char time[TIME_TEXT_SIZE];

    time_format(record->key.time, time);
    g_string_printf(key, "%s_%.10s", json_string_value(verb), time);
    return true;
}
