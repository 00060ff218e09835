#include <crosslog.h>
#include <string.h>

#include "buffer/thread.h"
#include "os/sys.h"
#include "sink/sinks.h"

void crosslog_get_stats(struct crosslog_stats *stats, size_t size)
{
    struct crosslog_stats now = {
        .written = xl_counted(XL_WRITTEN),
        .lost_overflow = xl_counted(XL_LOST_OVERFLOW),
        .lost_emergency = xl_counted(XL_LOST_EMERGENCY),
        .lost_stalled = xl_counted(XL_LOST_STALLED),
        .lost_error = xl_counted(XL_LOST_ERROR),
        .bytes = xl_counted(XL_BYTES),
        .writes = xl_counted(XL_WRITES),
        .syscalls = xl_counted(XL_SYSCALLS),
        .errors = xl_counted(XL_ERRORS),
        .wakeups = xl_counted(XL_WAKEUPS),
        .recovered = xl_counted(XL_RECOVERED),
    };
    now.lost = now.lost_overflow + now.lost_emergency + now.lost_stalled + now.lost_error;
    now.accepted = xl_counted(XL_ACCEPTED) + xl_threads_lines();
    if (!stats)
        return;
    memset(stats, 0, size);
    memcpy(stats, &now, XL_MIN(size, sizeof now));
}

const char *crosslog_backend(const char **why)
{
    const char *unwanted;
    return xl_sinks_backend(why ? why : &unwanted);
}
