/* Usage: count-syscalls SETTINGS LINES. Logs, and prints its counts of all calls and of writes. */
#include <crosslog.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    if (count != 3)
        return EXIT_FAILURE;
    if (crosslog_open(arguments[1]) < 0) {
        fprintf(stderr, "%s\n", crosslog_error());
        return EXIT_FAILURE;
    }
    const long lines = strtol(arguments[2], NULL, 10);
    for (long i = 1; i <= lines; i++) {
        CROSSLOG_INFO("line %ld", i);
        if (i % 20 == 0 && i <= lines / 2)
            crosslog_flush(-1);
    }
    if (crosslog_close() < 0)
        return EXIT_FAILURE;

    struct crosslog_stats stats;
    crosslog_get_stats(&stats, sizeof stats);
    printf("%" PRIu64 " %" PRIu64 "\n", stats.syscalls, stats.writes);
    return EXIT_SUCCESS;
}
