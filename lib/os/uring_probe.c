#include "os/uring.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/deadlines.h"
#include "os/process.h"
#include "os/sys.h"

/* From the kernel's io_uring.h, which musl systems may lack. */
enum { SETUP_SQPOLL = 1 << 1, ENTER_SQ_WAKEUP = 1 << 1, FEATURE_RSRC_TAGS = 1 << 10 };

struct ring_parameters {
    uint32_t sq_entries;
    uint32_t cq_entries;
    uint32_t flags;
    uint32_t sq_thread_cpu;
    uint32_t sq_thread_idle;
    uint32_t features;
    uint64_t unused[12];
};

enum { LIBUV_RING_ENTRIES = 64 };

#if defined(__ANDROID__) || defined(__arm__) || defined(__powerpc64__) || defined(__hppa__)
enum { LIBUV_SHUNS_PLATFORM = true };
#else
enum { LIBUV_SHUNS_PLATFORM = false };
#endif

_Atomic bool xl_uring_in_use;
const char *_Atomic xl_uring_reason = "io=uring was not asked for";

bool xl_uring_refuse(const char *format, ...)
{
    static char text[128];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    xl_uring_reason = text;
    return false;
}

bool xl_uring_libuv_allows(unsigned version, const char *variable)
{
    if (version < XL_LIBUV_RING_BY_DEFAULT)
        return xl_uring_refuse("libuv %u.%u has no io_uring", version >> 16, (version >> 8) & 0xff);
    if (LIBUV_SHUNS_PLATFORM)
        return xl_uring_refuse("libuv does not use io_uring on this platform");
    /* libuv reads the variable with atoi(), so `true` and `yes` mean no. */
    const long number = variable ? strtol(variable, NULL, 10) : 0;
    const bool wanted =
        variable ? number > 0 && number <= INT32_MAX : version < XL_LIBUV_RING_BY_VARIABLE;
    return wanted || xl_uring_refuse("set UV_USE_IO_URING=1");
}

int xl_uring_wake(int ring)
{
    const long result = XL_SYS(syscall(SYS_io_uring_enter, ring, 0, 0, ENTER_SQ_WAKEUP, NULL, 0L));
    return result < 0 ? -errno : 0;
}

/* 0 when /proc does not tell. */
static long polling_thread_of(int ring)
{
    static const char label[] = "SqThread:";
    char text[1024];
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/thread-self/fdinfo/%d", ring);
    xl_read_small_file(path, text, sizeof text);
    const char *const found = strstr(text, label);
    return found ? strtol(found + sizeof label - 1, NULL, 10) : 0;
}

/*
 * The kernel takes a ring down in the background. Under a limit on tasks, its polling thread
 * may hold the very place that the trial found free.
 */
static void close_trial(int ring)
{
    const long thread = polling_thread_of(ring);
    const pid_t process = (pid_t)xl_pid();
    const int64_t deadline = xl_after(XL_RING_PROBE_LIMIT);
    XL_SYS_SURE(close(ring));
    while (XL_SYS(syscall(SYS_tgkill, process, thread, 0)) == 0 && xl_monotonic() < deadline)
        xl_sleep(XL_POLL_INTERVAL);
}

bool xl_uring_kernel_allows(void)
{
    struct ring_parameters parameters = {.flags = SETUP_SQPOLL, .sq_thread_idle = 1};
    const int ring = (int)XL_SYS(syscall(SYS_io_uring_setup, LIBUV_RING_ENTRIES, &parameters));
    if (ring < 0)
        return xl_uring_refuse("io_uring_setup failed: %s", strerror(errno));
    /* A seccomp filter can refuse this call alone, and libuv aborts when it does. */
    const int error = xl_uring_wake(ring);
    close_trial(ring);
    if (error)
        return xl_uring_refuse("io_uring_enter failed: %s", strerror(-error));
    return (parameters.features & FEATURE_RSRC_TAGS) ||
           xl_uring_refuse("libuv needs Linux 5.13 or later for io_uring");
}
