#include "os/lock.h"

#include <limits.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/sys.h"
#include "os/time.h"

/* From <linux/futex.h>, which a musl toolchain need not have. */
enum { WAIT_PRIVATE = 128, WAKE_PRIVATE = 129 };

enum { CONTENDED = XL_MARK_MASK + 1 };

static _Atomic uint32_t words[XL_LOCKS];
XL_THREAD_LOCAL uint32_t xl_cached_mark;

bool xl_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline)
{
    const int64_t left = deadline - xl_monotonic();
    if (left <= 0)
        return false;
    const struct timespec timeout = {.tv_sec = left / XL_SECOND, .tv_nsec = left % XL_SECOND};
    XL_SYS_SURE(syscall(SYS_futex, word, WAIT_PRIVATE, expected,
                        deadline == XL_NEVER ? NULL : &timeout, NULL, 0));
    return true;
}

void xl_futex_wake(_Atomic uint32_t *word, int count)
{
    XL_SYS_SURE(syscall(SYS_futex, word, WAKE_PRIVATE, count, NULL, NULL, 0));
}

bool xl_lock_until(enum xl_lock lock, int64_t deadline)
{
    uint32_t mine = xl_own_mark();
    for (;;) {
        uint32_t seen = 0;
        if (atomic_compare_exchange_strong(&words[lock], &seen, mine))
            return true;
        if (deadline == XL_AT_ONCE)
            return false;
        if (!atomic_compare_exchange_strong(&words[lock], &seen, seen | CONTENDED))
            continue;
        if (!xl_futex_wait(&words[lock], seen | CONTENDED, deadline))
            return false;
        /* Others may still be asleep, and this thread now has to wake them. */
        mine |= CONTENDED;
    }
}

void xl_lock(enum xl_lock lock)
{
    xl_lock_until(lock, XL_NEVER);
}

void xl_unlock(enum xl_lock lock)
{
    if (atomic_exchange(&words[lock], 0) & CONTENDED)
        xl_futex_wake(&words[lock], 1);
}

bool xl_lock_is_mine(enum xl_lock lock)
{
    /* Relaxed: only this thread ever stores its own mark. */
    const uint32_t word = atomic_load_explicit(&words[lock], memory_order_relaxed);
    return (word & XL_MARK_MASK) == xl_own_mark();
}

void xl_locks_forked(void)
{
    for (size_t lock = 0; lock < XL_LOCKS; lock++)
        words[lock] = 0;
    xl_cached_mark = 0;
}

/* Each side writes its own word and then reads the other's, so one of them sees the other. */
bool xl_event_wait(struct xl_event *event, uint32_t count, int64_t deadline)
{
    atomic_fetch_add(&event->waiters, 1);
    const bool in_time = xl_futex_wait(&event->count, count, deadline);
    atomic_fetch_sub(&event->waiters, 1);
    return in_time;
}

void xl_event_announce(struct xl_event *event)
{
    atomic_fetch_add(&event->count, 1);
    if (atomic_load(&event->waiters))
        xl_futex_wake(&event->count, INT_MAX);
}
