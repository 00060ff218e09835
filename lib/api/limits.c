/* Rate limits. They order nothing but themselves, so their atomics are relaxed. */
#include <crosslog.h>

#include "os/time.h"

static bool passes_by_time(struct crosslog_limit_v2 *limit, int64_t ms)
{
    const uint64_t now = (uint64_t)xl_monotonic();
    const uint64_t pause = (uint64_t)XL_MIN(XL_MAX(ms, 0), INT64_MAX / XL_MS) * XL_MS;
    uint64_t next = __atomic_load_n(&limit->next, __ATOMIC_RELAXED);
    return pause == 0 ||
           (now >= next && __atomic_compare_exchange_n(&limit->next, &next, now + pause, false,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

int64_t crosslog_pass_v2(struct crosslog_limit_v2 *limit, int kind, int64_t amount)
{
    if (kind == CROSSLOG_LIMIT_ONCE_) {
        const bool passed = __atomic_load_n(&limit->next, __ATOMIC_RELAXED) ||
                            __atomic_exchange_n(&limit->next, 1, __ATOMIC_RELAXED);
        return passed ? -1 : 0;
    }
    const bool passes =
        kind == CROSSLOG_LIMIT_TIME_
            ? passes_by_time(limit, amount)
            : __atomic_fetch_add(&limit->next, 1, __ATOMIC_RELAXED) % (uint64_t)XL_MAX(amount, 1) ==
                  0;
    if (passes)
        return (int64_t)__atomic_exchange_n(&limit->suppressed, 0, __ATOMIC_RELAXED);
    __atomic_fetch_add(&limit->suppressed, 1, __ATOMIC_RELAXED);
    return -1;
}
