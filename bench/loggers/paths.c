#include "loggers/paths.h"

#include <crosslog.h>
#include <syslog.h>

enum { MOST_SITES = 100000 };

void log_at_level(const struct event *event, long id)
{
    static volatile enum crosslog_level level = CROSSLOG_LEVEL_INFO;
    CROSSLOG_AT(NULL, level, REQUEST_FORMAT, id, event->text, event->status, event->took);
}

void log_by_syslog(const struct event *event, long id)
{
    crosslog_syslog(LOG_NOTICE, REQUEST_FORMAT, id, event->text, event->status, event->took);
}

void log_by_printf(const struct event *event, long id)
{
    crosslog_printf(CROSSLOG_LEVEL_INFO, REQUEST_FORMAT, id, event->text, event->status,
                    event->took);
}

/* A program's own log(level, format, ...), which would be in another file than its callers. */
__attribute__((noinline))
PRINTF_LIKE(5, 6) static void wrapper(enum crosslog_level level, const char *file, int line,
                                      const char *function, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    crosslog_vlog(NULL, level, file, line, function, format, values);
    va_end(values);
}

static void log_from_line(int line, const struct event *event, long id)
{
    wrapper(CROSSLOG_LEVEL_INFO, __FILE__, line, __func__, REQUEST_FORMAT, id, event->text,
            event->status, event->took);
}

void log_by_wrapper(const struct event *event, long id)
{
    log_from_line(__LINE__, event, id);
}

/* So many macro calls would take minutes to compile. These share the code, and have their own data.
 */
static void log_from_site(long number, const struct event *event, long id)
{
    static struct crosslog_site_v2 *sites;
    if (!sites)
        sites = allocate(MOST_SITES, sizeof *sites);
    struct crosslog_site_v2 *const site = &sites[number];
    if (!site->entry)
        *site = (struct crosslog_site_v2){.entry = crosslog_log_v2,
                                          .file = __FILE__,
                                          .function = __func__,
                                          .line = (int)number + 1,
                                          .level = CROSSLOG_LEVEL_INFO};
    CROSSLOG_ENTRY_(*site)
    (site, &crosslog_root_gate_v2, REQUEST_FORMAT, id, event->text, event->status, event->took);
}

void log_from_10000_sites(const struct event *event, long id)
{
    log_from_site(id % 10000, event, id);
}

void log_from_100000_sites(const struct event *event, long id)
{
    log_from_site(id % MOST_SITES, event, id);
}

void log_from_10000_lines(const struct event *event, long id)
{
    log_from_line(1 + (int)(id % 10000), event, id);
}

void log_from_100000_lines(const struct event *event, long id)
{
    log_from_line(1 + (int)(id % MOST_SITES), event, id);
}

void log_to_named_loggers(const struct event *event, long id)
{
    static struct crosslog_logger loggers[NAMED_LOGGERS] = {
        CROSSLOG_LOGGER(LOGGER_STEM "0"), CROSSLOG_LOGGER(LOGGER_STEM "1"),
        CROSSLOG_LOGGER(LOGGER_STEM "2"), CROSSLOG_LOGGER(LOGGER_STEM "3")};
    CROSSLOG_LOG(&loggers[event->logger], INFO, REQUEST_FORMAT, id, event->text, event->status,
                 event->took);
}

void log_in_context(const struct event *event, long id)
{
    crosslog_push(crosslog_int(CONTEXT_KEY, id));
    CROSSLOG_INFO(REQUEST_FORMAT, id, event->text, event->status, event->took);
    crosslog_pop();
}
