/*
 * Waiting, on futexes. Unlike a pthread mutex, these locks may be taken in a signal
 * handler, take a monotonic deadline, and can simply be zeroed in a forked child.
 */
#pragma once

#include "os/base.h"

/* Sleeps while `*word` is `expected`. May return early. False after the deadline. */
bool xl_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline);
void xl_futex_wake(_Atomic uint32_t *word, int count);

/* The thread's id, cached. Linux keeps ids within 22 bits. */
enum { XL_MARK_MASK = (1 << 22) - 1 };
uint32_t xl_own_mark(void);
void xl_own_mark_forked(void);

/* Zero when free; else the holder's mark, so a handler can tell that it interrupted the holder. */
struct xl_lock {
    _Atomic uint32_t word;
};

/* False when the deadline passes first. */
bool xl_lock_until(struct xl_lock *lock, int64_t deadline);
void xl_lock(struct xl_lock *lock);
void xl_unlock(struct xl_lock *lock);
bool xl_lock_is_mine(const struct xl_lock *lock);

/* For a forked child, where the holder no longer exists. */
void xl_lock_reset(struct xl_lock *lock);

/*
 * Something that happens again and again. A waiter reads the count, checks its own
 * condition, and waits for the count to move. Announcing is free while nobody waits.
 */
struct xl_event {
    _Atomic uint32_t count;
    _Atomic uint32_t waiters;
};

uint32_t xl_event_count(const struct xl_event *event);
bool xl_event_wait(struct xl_event *event, uint32_t count, int64_t deadline);
void xl_event_announce(struct xl_event *event);
