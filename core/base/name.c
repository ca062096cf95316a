#include "base/name.h"

#include <glib.h>
#include <string.h>

bool group_name_valid(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_isalnum(name[i]) && name[i] != '_')
            return false;
    return length > 0;
}

bool feed_id_valid(const char *id)
{
    for (const char *c = id; *c != '\0'; c = g_utf8_next_char(c)) {
        if (g_ascii_isalnum(*c) || *c == '_' || *c == '-')
            continue;
        gunichar character = g_utf8_get_char_validated(c, -1);
        if (!g_unichar_validate(character) || !(g_unichar_isalnum(character) || g_unichar_ismark(character)))
            return false;
    }
    return *id != '\0';
}

bool feed_name_valid(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon != NULL && strlen(name) <= FEED_NAME_MAX && group_name_valid(name, colon - name) &&
           feed_id_valid(colon + 1);
}

const char *feed_name_id(const char *name)
{
    return strchr(name, ':') + 1;
}
