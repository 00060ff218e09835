#include "drain/wake.h"

#include <unistd.h>

#include "os/deadlines.h"
#include "os/fd.h"
#include "os/sys.h"
#include "sink/sinks.h"

static struct xl_pipe self_pipe;

/* A user counts itself in, then reads `usable`; closing clears that, then reads the count. */
static _Atomic bool usable;
static _Atomic uint32_t users;

/* A byte is on its way. Both sides exchange it, so a pass sees what was published before a wake. */
static _Atomic bool woken;

static bool is_whole(void)
{
    return usable && xl_fd_is_ours(&self_pipe.reader) && xl_fd_is_ours(&self_pipe.writer);
}

int xl_wake_open(void)
{
    if (is_whole())
        return 0;
    xl_wake_close();
    /* If the host closed our descriptors, the new pipe may get a sink's old number. */
    xl_sinks_recheck();
    const int error = xl_pipe_open(&self_pipe);
    woken = false;
    usable = !error;
    return error;
}

void xl_wake_close(void)
{
    usable = false;
    /* A user that outstays this is stuck under a handler, and is held back by the identity check.
     */
    for (int patience = 1000; users && patience > 0; patience--)
        xl_sleep(XL_POLL_INTERVAL);
    xl_pipe_close(&self_pipe);
}

int xl_wake_fd(void)
{
    return xl_fd_number(&self_pipe.reader);
}

bool xl_wake_always(void)
{
    atomic_exchange(&woken, true);
    XL_STEP("wake: flag set");
    users++;
    const bool sent = usable && xl_pipe_send(&self_pipe, 0);
    users--;
    if (!sent)
        woken = false;
    return sent;
}

bool xl_wake(void)
{
    return atomic_exchange(&woken, true) || xl_wake_always();
}

/* The byte first: one that was sent after the flag was cleared must stay in the pipe. */
bool xl_wake_clear(void)
{
    users++;
    const bool whole = is_whole();
    char bytes[256];
    if (whole)
        XL_SYS_SURE(!read(xl_wake_fd(), bytes, sizeof bytes));
    users--;
    atomic_exchange(&woken, false);
    return whole;
}

void xl_wake_forked(bool renew)
{
    users = 0;
    woken = false;
    if (renew)
        usable = xl_pipe_renew(&self_pipe) == 0;
    else
        xl_wake_close();
}
