/*
 * Buffered lines that survive kill -9. Run it twice:
 *
 *     ./spool    logs three lines, and is killed while they are still buffered
 *     ./spool    prints them, with the times that they had
 *
 * In between, `crosslog-recover /dev/shm/crosslog-$(id -u)` shows them too.
 */
#include <crosslog.h>
#include <signal.h>
#include <stdio.h>

int main(void)
{
    /* The default mode would write so few lines at once, and leave the spool nothing to do. */
    if (crosslog_open("file=stdout mode=buffered") < 0) {
        fprintf(stderr, "spool: %s\n", crosslog_error());
        return 1;
    }
    struct crosslog_stats stats;
    crosslog_get_stats(&stats, sizeof stats);
    if (stats.recovered > 0) {
        CROSSLOG_INFO("open found the lines above; this run ends cleanly");
        return 0;
    }

    CROSSLOG_INFO("loading %s", "catalog.db");
    CROSSLOG_WARN("memory is at %d%%", 99);
    CROSSLOG_INFO("these are my last words");
    fputs("Three lines are buffered, and here comes SIGKILL. Run me again.\n", stderr);
    raise(SIGKILL);
}
