/* One line per event on standard error. Safe on any thread. */
#pragma once

enum log_level { LOG_INFO, LOG_WARNING, LOG_ERROR };

/* Control characters are replaced, so users' text cannot forge a line. */
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
