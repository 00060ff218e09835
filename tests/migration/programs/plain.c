/* Uses all of syslog(3), and knows nothing of crosslog. It exits with 0 if errno and the mask hold.
 */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

/* ISO C has no %m. */
#pragma GCC diagnostic ignored "-Wformat"

__attribute__((format(printf, 2, 3))) static void wrapper(int priority, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsyslog(priority, format, values);
    va_end(values);
}

static int log_a_burst_and_vanish(void)
{
    openlog("burst", 0, LOG_DAEMON);
    for (int i = 0; i < 20000; i++)
        syslog(LOG_NOTICE, "line %d", i);
    _exit(0);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "burst") == 0)
        return log_a_burst_and_vanish();
    errno = ENOENT;
    syslog(LOG_DEBUG, "before openlog: %m");
    int faults = errno != ENOENT;

    char ident[] = "first d\xc3\xa6mon";
    openlog(ident, LOG_PID, LOG_LOCAL3);
    wrapper(LOG_NOTICE, "%s has %d", "notice", 5);
    ident[0] = 'F';
    syslog(LOG_MAIL | LOG_EMERG, "own facility");

    faults += setlogmask(LOG_MASK(LOG_ERR) | LOG_MASK(LOG_INFO)) != 0xff;
    syslog(LOG_WARNING, "masked");
    syslog(LOG_INFO, "a mask is a set");
    faults += setlogmask(0) != (LOG_MASK(LOG_ERR) | LOG_MASK(LOG_INFO));

    closelog();
    syslog(LOG_ERR, "after closelog");
    openlog("second", LOG_PERROR, LOG_KERN);
    errno = EPIPE;
    syslog(LOG_ERR, "also on stderr: %m");
    return faults;
}
