/*
 * Waiting, on futexes. Unlike a pthread mutex, these locks may be taken in a signal
 * handler, take a monotonic deadline, and can simply be zeroed in a forked child.
 */
#pragma once

#include "os/process.h"

/* Sleeps while `*word` is `expected`. May return early. False after the deadline. */
bool xl_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline);
void xl_futex_wake(_Atomic uint32_t *word, int count);

/* The thread's id, cached. Linux keeps ids within 22 bits. */
enum { XL_MARK_MASK = (1 << 22) - 1 };
extern XL_HIDDEN XL_THREAD_LOCAL uint32_t xl_cached_mark;

static inline uint32_t xl_own_mark(void)
{
    return XL_LIKELY(xl_cached_mark) ? xl_cached_mark : (xl_cached_mark = xl_tid());
}

/* Every lock, in the order that they are taken. A lock holds its holder's mark, or 0. */
enum xl_lock {
    XL_LOCK_CRASH,        /* one crash report at a time; it may interrupt any of the others */
    XL_LOCK_CONTROL,      /* open, close, adding a sink, fork and exit */
    XL_LOCK_SCHEDULE,     /* several threads may call crosslog_loop_drain(); the drain comes next */
    XL_LOCK_FLUSHER,      /* starting and stopping it */
    XL_LOCK_HOUSEKEEPING, /* keeps close from freeing the sinks that it works on */
    XL_LOCK_COMPRESSION,  /* the queue of archives */
    XL_LOCK_SHARED_LANE,  /* for threads that have no lane of their own */
    XL_LOCK_REGISTRY,     /* see buffer/registry.h */
    XL_LOCKS
};

/* False when the deadline passes first. */
bool xl_lock_until(enum xl_lock lock, int64_t deadline);
void xl_lock(enum xl_lock lock);
void xl_unlock(enum xl_lock lock);
bool xl_lock_is_mine(enum xl_lock lock);

/* Frees them all, and forgets the parent's mark. */
void xl_locks_forked(void);

/*
 * Something that happens again and again. A waiter reads the count, checks its own
 * condition, and waits for the count to move. Announcing is free while nobody waits.
 */
struct xl_event {
    _Atomic uint32_t count;
    _Atomic uint32_t waiters;
};

bool xl_event_wait(struct xl_event *event, uint32_t count, int64_t deadline);
void xl_event_announce(struct xl_event *event);
