#include "base/log.h"

#include "base/clock.h"

#include <glib.h>
#include <stdio.h>

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const names[] = { "info", "warning", "error" };
    char time[TIME_TEXT_SIZE];
    char message[2048];
    va_list args;

    va_start(args, format);
    g_vsnprintf(message, sizeof message, format, args);
    va_end(args);
    for (char *c = message; *c != '\0'; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    time_format(g_get_real_time(), time);
    fprintf(stderr, "%sZ %s %s\n", time, names[level], message);
}
