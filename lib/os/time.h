/* Clocks, in nanoseconds. A deadline is a monotonic time. All of it is signal-safe. */
#pragma once

#include "os/hooks.h"

#define XL_US INT64_C(1000)
#define XL_MS INT64_C(1000000)
#define XL_SECOND INT64_C(1000000000)
#define XL_MINUTE (60 * XL_SECOND)
#define XL_DAY (1440 * XL_MINUTE)

#define XL_NEVER INT64_MAX
#define XL_AT_ONCE INT64_C(0)

int64_t xl_monotonic(void);
int64_t xl_wall(void);

/* Like xl_monotonic(), but it goes on while the machine is suspended. */
int64_t xl_uptime(void);

static inline int64_t xl_after(int64_t duration)
{
    return xl_monotonic() + duration;
}

/* A negative timeout means never. */
int64_t xl_deadline_after_ms(int timeout_ms);

/* The timeout for poll(), rounded up: -1 for never. */
int xl_ms_until(int64_t deadline);

/* Sleeps for at least this long, whatever signals arrive. */
void xl_sleep(int64_t duration);

/* Whether the kernel trusts the cycle counter enough to keep its own time by it. */
bool xl_cycles_are_steady(void);

/* May be read a little before the instructions that precede it have finished. */
XL_INLINE uint64_t xl_cycles(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc() + (uint64_t)XL_OFFSET(cycles_offset);
#elif defined(__aarch64__)
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles + (uint64_t)XL_OFFSET(cycles_offset);
#else
    return 0;
#endif
}

/* Keeps a reading of the counter from trading places with the loads around it. */
XL_INLINE void xl_cycles_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
}
