#include "os/host.h"

#include <errno.h>
#include <pthread.h>

__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
__attribute__((weak)) void AnnotateIgnoreWritesBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreWritesEnd(const char *file, int line);

static XL_THREAD_LOCAL unsigned ignore_depth;

/* Only their addresses are used, as the names of two orderings. */
static char lines, callbacks;

/* POSIX does not list pthread_setcancelstate() as signal-safe; in glibc and musl it is. */
struct xl_host_state xl_host_save(void)
{
    struct xl_host_state host = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &host.cancel_state);
    xl_tsan_ignore_begin();
    return host;
}

void xl_host_restore(struct xl_host_state host)
{
    xl_tsan_ignore_end();
    pthread_setcancelstate(host.cancel_state, NULL);
    errno = host.error;
}

bool xl_host_has_tsan(void)
{
    return !XL_BUILT_WITH_TSAN && __tsan_acquire && AnnotateIgnoreWritesBegin;
}

/* Despite its name, the annotation covers reads too. */
void xl_tsan_ignore_begin(void)
{
    if (!xl_host_has_tsan())
        return;
    AnnotateIgnoreWritesBegin("", 0);
    ignore_depth++;
}

void xl_tsan_ignore_end(void)
{
    if (!xl_host_has_tsan())
        return;
    ignore_depth--;
    AnnotateIgnoreWritesEnd("", 0);
}

void xl_tsan_before_callbacks(void)
{
    if (xl_host_has_tsan())
        __tsan_release(&lines);
}

void xl_tsan_after_callbacks(void)
{
    if (xl_host_has_tsan())
        __tsan_acquire(&callbacks);
}

unsigned xl_tsan_callback_begin(void)
{
    if (!xl_host_has_tsan())
        return 0;
    __tsan_acquire(&lines);
    __tsan_acquire(&callbacks);
    const unsigned depth = ignore_depth;
    while (ignore_depth > 0)
        xl_tsan_ignore_end();
    return depth;
}

void xl_tsan_callback_end(unsigned depth)
{
    if (xl_host_has_tsan())
        __tsan_release(&callbacks);
    while (depth-- > 0)
        xl_tsan_ignore_begin();
}
