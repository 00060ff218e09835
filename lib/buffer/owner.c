#include "buffer/owner.h"

#include <limits.h>

#include "buffer/thread.h"
#include "os/deadlines.h"
#include "os/lock.h"

/* Waiters sleep on the low half. Every access is sequentially consistent. */
static _Atomic uint64_t word;

#define HOLDER ((uint64_t)XL_MARK_MASK)
#define TAKEN (UINT64_C(1) << 22)
#define CONTENDED (UINT64_C(1) << 23) /* someone may be asleep */
#define URGENT (UINT64_C(1) << 24)
#define TAKER (HOLDER << 32)
#define LOST (UINT64_C(1) << 54) /* the holder's cursors are out of date */
#define UNSAFE (UINT64_C(1) << 55)
#define EXCLUSIVE (UINT64_C(1) << 56)
#define REQUESTED (UINT64_C(1) << 57)

static _Atomic uint32_t *low_half(void)
{
    return (_Atomic uint32_t *)&word + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static bool replace(uint64_t seen, uint64_t wanted)
{
    return atomic_compare_exchange_strong(&word, &seen, wanted);
}

bool xl_owner_is(enum xl_role role)
{
    return (role == XL_PRIMARY ? word & HOLDER : (word & TAKER) >> 32) == xl_own_mark();
}

bool xl_owner_is_me(void)
{
    return xl_owner_is(XL_PRIMARY) || xl_owner_is(XL_TAKEOVER);
}

/* If this is in a handler that interrupted a waiter, the handler's own entry restores the flag. */
static void leave_context(void)
{
    if (!xl_owner_is_me())
        xl_context_set(xl_context() & ~(unsigned)XL_IN_DRAIN);
}

bool xl_owner_acquire(enum xl_priority priority, int64_t deadline)
{
    const bool is_flusher = xl_context_enter(XL_IN_DRAIN) == XL_IN_FLUSHER;
    for (int yields = 0; is_flusher && (word & URGENT) && yields < 100; yields++)
        xl_sleep(XL_HANDOVER_INTERVAL);

    const uint64_t urgent = priority == XL_URGENT ? URGENT : 0;
    for (uint64_t mine = xl_own_mark();;) {
        const uint64_t seen = word;
        const uint64_t waiting = seen | CONTENDED | urgent;
        if (!(seen & (HOLDER | TAKEN))) {
            if (replace(seen, (seen | mine) & ~(urgent | LOST)))
                return true;
        } else if (deadline == XL_AT_ONCE) {
            break;
        } else if (replace(seen, waiting)) {
            if (!xl_futex_wait(low_half(), (uint32_t)waiting, deadline))
                break;
            /* Others may still be asleep, and this thread now has to wake them. */
            mine |= CONTENDED;
        }
    }
    word &= ~urgent;
    leave_context();
    return false;
}

bool xl_owner_take_over(int64_t deadline)
{
    xl_context_enter(XL_IN_DRAIN);
    const bool holding = xl_owner_is(XL_PRIMARY);
    const int64_t hostile_from = holding ? XL_AT_ONCE : xl_after(XL_OWNER_SHORT_LIMIT);
    while (!xl_owner_is(XL_TAKEOVER)) {
        const uint64_t seen = word;
        const int64_t now = xl_monotonic();
        const bool refused = seen & (TAKEN | EXCLUSIVE);
        if (refused && (now >= deadline || (holding && (seen & EXCLUSIVE))))
            break;
        if (refused || ((seen & UNSAFE) && now < XL_MIN(hostile_from, deadline)))
            xl_sleep(XL_POLL_INTERVAL);
        else if (replace(seen, seen | TAKEN | LOST | (uint64_t)xl_own_mark() << 32))
            return true;
    }
    leave_context();
    return false;
}

/* In a child that a callback or a handler forked, the word has been reset meanwhile. */
void xl_owner_release(enum xl_role role)
{
    const uint64_t bits = role == XL_PRIMARY ? HOLDER | UNSAFE | EXCLUSIVE : TAKER | TAKEN;
    if (xl_owner_is(role) && (atomic_fetch_and(&word, ~(bits | CONTENDED)) & CONTENDED))
        xl_futex_wake(low_half(), role == XL_PRIMARY ? 1 : INT_MAX);
    leave_context();
}

void xl_owner_forbid_takeover(void)
{
    XL_ASSERT(xl_owner_is(XL_PRIMARY));
    word |= EXCLUSIVE;
    while (word & TAKEN)
        xl_sleep(XL_POLL_INTERVAL);
    word &= ~LOST;
}

void xl_owner_allow_takeover(void)
{
    word &= ~EXCLUSIVE;
}

bool xl_owner_is_stuck(void)
{
    const uint64_t seen = word;
    return (seen & HOLDER) && (seen & LOST);
}

void xl_owner_request_pass(void)
{
    word |= REQUESTED;
}

bool xl_owner_pass_is_requested(void)
{
    return word & REQUESTED;
}

bool xl_owner_begin_pass(void)
{
    for (;;) {
        const uint64_t seen = word;
        if ((seen & (HOLDER | TAKEN)) != xl_own_mark())
            return false;
        if (!(seen & (LOST | REQUESTED)) || replace(seen, seen & ~(LOST | REQUESTED)))
            return true;
    }
}

bool xl_owner_may_proceed(enum xl_role role)
{
    return role == XL_TAKEOVER || (word & (HOLDER | LOST)) == xl_own_mark();
}

bool xl_owner_enter_unsafe(enum xl_role role)
{
    for (;;) {
        const uint64_t seen = word;
        if (role == XL_TAKEOVER)
            return !(seen & UNSAFE);
        if ((seen & (HOLDER | LOST)) != xl_own_mark())
            return false;
        XL_ASSERT(!(seen & UNSAFE));
        if (replace(seen, seen | UNSAFE))
            return true;
    }
}

void xl_owner_leave_unsafe(enum xl_role role)
{
    if (role == XL_PRIMARY)
        word &= ~UNSAFE;
}

bool xl_owner_forked(void)
{
    return !(atomic_exchange(&word, 0) & (HOLDER | TAKEN));
}
