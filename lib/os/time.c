#include "os/time.h"

#include <limits.h>
#include <time.h>

#include "os/sys.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * XL_SECOND + now.tv_nsec;
}

int64_t xl_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t xl_uptime(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t xl_wall(void)
{
    return read_clock(CLOCK_REALTIME) + XL_OFFSET(wall_offset_ns);
}

int64_t xl_deadline_after_ms(int timeout_ms)
{
    return timeout_ms < 0 ? XL_NEVER : xl_monotonic() + timeout_ms * XL_MS;
}

int xl_ms_until(int64_t deadline)
{
    if (deadline == XL_NEVER)
        return -1;
    const int64_t left = (deadline - xl_monotonic() + XL_MS - 1) / XL_MS;
    return (int)XL_MIN(XL_MAX(left, 0), INT_MAX);
}

void xl_sleep(int64_t duration)
{
    const int64_t end = xl_monotonic() + duration;
    for (int64_t left = duration; left > 0; left = end - xl_monotonic()) {
        const struct timespec pause = {.tv_sec = left / XL_SECOND, .tv_nsec = left % XL_SECOND};
        XL_SYS_SURE(nanosleep(&pause, NULL));
    }
}

bool xl_cycles_are_steady(void)
{
    char source[32];
    xl_read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                       sizeof source);
#if defined(__x86_64__)
    return strcmp(source, "tsc\n") == 0;
#elif defined(__aarch64__)
    return strcmp(source, "arch_sys_counter\n") == 0;
#else
    return false;
#endif
}
