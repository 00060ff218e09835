#include "log/park.h"

#include "buffer/thread.h"
#include "os/deadlines.h"
#include "os/lock.h"

static struct xl_lock hold;
static _Atomic int64_t lapses;

bool xl_park_begin(int64_t duration)
{
    if (!xl_lock_until(&hold, XL_AT_ONCE))
        return false;
    lapses = xl_monotonic() + duration;
    xl_invalidate_fast_path();
    return true;
}

void xl_park_end(void)
{
    if (xl_lock_is_mine(&hold))
        xl_unlock(&hold);
}

bool xl_park_is_on(void)
{
    return xl_lock_is_held(&hold);
}

/* It polls, so that the parked never hold the lock themselves, and a second crash can take it. */
void xl_park_wait(void)
{
    while (xl_park_is_on() && !xl_lock_is_mine(&hold) && xl_monotonic() < lapses)
        xl_sleep(XL_POLL_INTERVAL);
}

void xl_park_forked(void)
{
    xl_lock_reset(&hold);
}
