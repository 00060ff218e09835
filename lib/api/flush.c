/* The calls that wait for lines to be written, and those that let a program's loop write them. */
#include <crosslog.h>
#include <errno.h>

#include "api/control.h"
#include "drain/drain.h"
#include "drain/flush.h"
#include "drain/log.h"
#include "drain/schedule.h"
#include "drain/wake.h"
#include "os/error.h"
#include "text/format.h"

static int timed_out(int timeout_ms)
{
    return xl_fail(-ETIMEDOUT, "The sinks did not take every line within %d ms.", timeout_ms);
}

static int flush(const void *timeout)
{
    const int timeout_ms = *(const int *)timeout;
    xl_sinks_recheck();
    const bool in_time = xl_flush(XL_DELIVERED, xl_deadline_after_ms(timeout_ms));
    /* A host flushes before it rearranges its descriptors or limits. */
    xl_sinks_recheck();
    return in_time ? xl_flush_result(xl_pass_down()) : timed_out(timeout_ms);
}

int crosslog_flush(int timeout_ms)
{
    return xl_run_outside_drain(flush, &timeout_ms);
}

/* One failed sink is no reason to leave the others' lines off the disk. */
static int flush_and_sync(const void *timeout)
{
    const int flush_error = flush(timeout);
    if (!xl_drain_enter(flush_error == -ETIMEDOUT ? XL_AT_ONCE : XL_NEVER))
        return flush_error;
    const int sync_error = xl_sinks_sync();
    xl_drain_leave(XL_IN_CALLER);
    return sync_error ? sync_error : flush_error;
}

int crosslog_sync(int timeout_ms)
{
    return xl_run_outside_drain(flush_and_sync, &timeout_ms);
}

static bool is_loop_mode(void)
{
    return xl_log.store && xl_log.mode == XL_MODE_LOOP;
}

static int not_loop_mode(void)
{
    return xl_fail(-EINVAL, "This call needs a log that is open with mode=loop.");
}

/* A daemon may have closed the pipe along with everything else. */
static int loop_fd(const void *unused)
{
    (void)unused;
    if (!is_loop_mode())
        return not_loop_mode();
    const int error = xl_wake_open();
    if (error)
        return xl_fail(error, "Cannot make the event loop's pipe: %s.", xl_error_text(-error));
    return xl_wake_fd();
}

int crosslog_loop_fd(void)
{
    return xl_run_in_control(loop_fd, NULL);
}

int crosslog_loop_timeout(void)
{
    return is_loop_mode() ? xl_ms_until(xl_schedule_due()) : -1;
}

static int loop_drain(const void *unused)
{
    (void)unused;
    struct xl_outcome outcome;
    xl_wake_clear();
    xl_schedule_run(XL_IN_CALLER, &outcome);
    return xl_flush_result(xl_pass_down());
}

int crosslog_loop_drain(void)
{
    return is_loop_mode() ? xl_run_outside_drain(loop_drain, NULL) : not_loop_mode();
}
