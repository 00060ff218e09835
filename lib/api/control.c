#include "api/control.h"

#include <errno.h>

#include "drain/drain.h"
#include "drain/log.h"
#include "os/error.h"
#include "os/host.h"

static int run(int (*work)(const void *), const void *argument, bool exclusive)
{
    if (xl_drain_is_mine() || xl_lock_is_mine(&xl_log.control))
        return xl_fail(-EDEADLK,
                       "This call cannot be made from a callback sink or a signal handler.");
    const struct xl_host_state host = xl_host_save();
    if (exclusive)
        xl_lock(&xl_log.control);
    const int result = work(argument);
    if (exclusive)
        xl_unlock(&xl_log.control);
    xl_host_restore(host);
    return result;
}

int xl_run_outside_drain(int (*work)(const void *), const void *argument)
{
    return run(work, argument, false);
}

int xl_run_in_control(int (*work)(const void *), const void *argument)
{
    return run(work, argument, true);
}
