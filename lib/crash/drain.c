#include "crash/drain.h"

#include "drain/drain.h"
#include "drain/log.h"
#include "log/emergency.h"
#include "log/lifetime.h"
#include "log/park.h"
#include "log/spool.h"
#include "os/host.h"

static XL_THREAD_LOCAL bool keeps_drain;

void xl_crash_hold(void)
{
    xl_in_crash = true;
    xl_park_begin(5 * XL_PATIENCE);
}

void xl_crash_drain(int64_t deadline)
{
    const struct xl_host_state host = xl_host_save();
    xl_drain_to_the_end(deadline);
    xl_host_restore(host);
}

void xl_crash_finish(void)
{
    const struct xl_host_state host = xl_host_save();
    keeps_drain = !xl_drain_is_mine() && xl_drain_enter(xl_monotonic() + 100 * XL_MS);
    if (xl_drain_is_mine() && xl_pass_is_clear())
        xl_spool_remove();
    xl_host_restore(host);
}

static void live_on(void)
{
    if (!xl_exit_has_begun())
        xl_sinks_resume();
}

void xl_crash_release(void)
{
    const struct xl_host_state host = xl_host_save();
    xl_in_crash = false;
    live_on();
    xl_park_end();
    if (keeps_drain)
        xl_drain_leave(XL_IN_HANDLER);
    keeps_drain = false;
    xl_host_restore(host);
}

void crosslog_emergency_flush(void)
{
    const struct xl_host_state host = xl_host_save();
    const bool holding = xl_park_begin(XL_PATIENCE);
    xl_drain_to_the_end(xl_monotonic() + XL_PATIENCE - 100 * XL_MS);
    if (holding) {
        live_on();
        xl_park_end();
    }
    xl_host_restore(host);
}
