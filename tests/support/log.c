#include "support/plain.h"

#include <string.h>

const char *log_path(void)
{
    static const char *path;
    if (!path)
        path = temp_path("test.log");
    return path;
}

void open_log(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *settings = text_of_list(format, values);
    va_end(values);
    if (!strstr(settings, "file=") && !strstr(settings, "syslog="))
        settings = text_of("file='%s' %s", log_path(), settings);
    if (!strstr(settings, " mode=") && strncmp(settings, "mode=", 5) != 0)
        settings = text_of("mode=background %s", settings);
    if (crosslog_open(settings) < 0)
        die("crosslog_open(\"%s\"): %s", settings, crosslog_error());
}

struct lines logged_lines(void)
{
    if (crosslog_flush(PATIENCE_MS) < 0)
        die("crosslog_flush: %s", crosslog_error());
    return read_lines(log_path());
}

struct crosslog_stats log_stats(void)
{
    struct crosslog_stats stats;
    crosslog_get_stats(&stats, sizeof stats);
    return stats;
}
