/*
 * libcrosslog-syslog: the seven names that make up glibc's syslog(3). It keeps what openlog() and
 * setlogmask() say, and hands each message to libcrosslog, which a program may be using too.
 */

/* Fortification would turn two of these definitions into the other two. */
#undef _FORTIFY_SOURCE

#include <crosslog.h>
#include <stdatomic.h>
#include <syslog.h>

enum { CLOSELOG_WAIT_MS = 1000 };

static const char *_Atomic log_ident;
static _Atomic int log_options;
static _Atomic int log_facility = -1;
static _Atomic int log_mask = 0xff;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are reserved. */

/* At once, since a daemon may go on to drop its privileges or change its root. */
void openlog(const char *ident, int options, int facility)
{
    if (ident)
        log_ident = ident;
    log_options = options;
    if ((facility & ~LOG_FACMASK) == 0)
        log_facility = facility;
    crosslog_relay_open_v2();
}

void closelog(void)
{
    log_ident = NULL;
    (void)crosslog_flush(CLOSELOG_WAIT_MS);
}

int setlogmask(int mask)
{
    return mask ? atomic_exchange(&log_mask, mask) : log_mask;
}

CROSSLOG_PRINTF_(2, 0) static void relay(int priority, const char *format, va_list values)
{
    if (LOG_MASK(priority & LOG_PRIMASK) & log_mask)
        crosslog_relay_v2(log_ident, log_options, log_facility, priority, format, values);
}

CROSSLOG_PRINTF_(2, 0) void vsyslog(int priority, const char *format, va_list values)
{
    relay(priority, format, values);
}

CROSSLOG_PRINTF_(2, 3) void syslog(int priority, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    relay(priority, format, values);
    va_end(values);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* What a fortified program calls. `flag` asks for checks against %n, which never writes here. */
void __vsyslog_chk(int priority, int flag, const char *format, va_list values)
    CROSSLOG_PRINTF_(3, 0);
void __syslog_chk(int priority, int flag, const char *format, ...) CROSSLOG_PRINTF_(3, 4);

void __vsyslog_chk(int priority, int flag, const char *format, va_list values)
{
    (void)flag;
    relay(priority, format, values);
}

void __syslog_chk(int priority, int flag, const char *format, ...)
{
    (void)flag;
    va_list values;
    va_start(values, format);
    relay(priority, format, values);
    va_end(values);
}
