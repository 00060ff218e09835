#include "os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

_Alignas(XL_CACHE_LINE) _Atomic uint64_t xl_counters[XL_COUNTERS];

void xl_counters_reset(void)
{
    for (size_t i = 0; i < XL_COUNTERS; i++)
        atomic_store_explicit(&xl_counters[i], 0, memory_order_relaxed);
}

void xl_read_small_file(const char *path, char *text, size_t size)
{
    ssize_t length = 0;
    const int fd = XL_SYS(open(path, O_RDONLY | O_CLOEXEC));
    if (fd >= 0) {
        length = XL_SYS(read(fd, text, size - 1));
        XL_SYS_SURE(close(fd));
    }
    text[XL_MAX(length, 0)] = '\0';
}

#ifdef XL_TESTING

struct xl_hooks xl_hooks;

bool xl_hook_fault(const char *call)
{
    int (*const fault)(const char *) = xl_hooks.fault;
    const int error = fault ? fault(call) : 0;
    if (error)
        errno = error;
    return error != 0;
}

size_t xl_hook_shorten(size_t size)
{
    size_t (*const shorten)(size_t) = xl_hooks.shorten;
    return shorten ? shorten(size) : size;
}

void xl_hook_step(const char *name)
{
    void (*const step)(const char *) = xl_hooks.step;
    if (step)
        step(name);
}

void xl_assertion_failed(const char *message)
{
    (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(XL_ASSERTION_STATUS);
}

#endif
