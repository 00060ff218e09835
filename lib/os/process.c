#include "os/process.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <sys/single_threaded.h>

int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *library);
#endif

#include "os/deadlines.h"
#include "os/sys.h"

/* From <linux/membarrier.h>, which a musl toolchain need not have. */
enum { PRIVATE_EXPEDITED = 1 << 3, REGISTER_PRIVATE_EXPEDITED = 1 << 4 };

uint32_t xl_pid(void)
{
    xl_count(XL_SYSCALLS, 1);
    return (uint32_t)getpid();
}

uint32_t xl_tid(void)
{
    xl_count(XL_SYSCALLS, 1);
    return (uint32_t)syscall(SYS_gettid);
}

void xl_get_thread_name(char name[XL_KERNEL_NAME_SIZE])
{
    if (XL_SYS(prctl(PR_GET_NAME, name)) < 0)
        name[0] = '\0';
    char program[XL_KERNEL_NAME_SIZE + 1];
    xl_read_small_file("/proc/self/comm", program, sizeof program);
    const size_t size = strlen(name);
    if (strncmp(name, program, size) == 0 && program[size] == '\n')
        name[0] = '\0';
}

void xl_set_thread_name(const char *name)
{
    XL_SYS_SURE(prctl(PR_SET_NAME, name));
}

void xl_join_or_detach(pthread_t thread, int64_t limit)
{
    struct timespec end = {0};
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += limit / XL_SECOND;
    if (pthread_timedjoin_np(thread, NULL, &end) != 0)
        pthread_detach(thread);
}

static bool call_membarrier(int command)
{
    return XL_SYS(syscall(SYS_membarrier, command, 0, 0)) == 0;
}

void xl_barrier(void)
{
    if (call_membarrier(PRIVATE_EXPEDITED) ||
        (call_membarrier(REGISTER_PRIVATE_EXPEDITED) && call_membarrier(PRIVATE_EXPEDITED)))
        return;
    XL_STEP("barrier: refused");
    xl_sleep(XL_STORE_DELAY_LIMIT);
}

/* With a second thread, registering waits for an RCU grace period. */
void xl_barrier_prepare(void)
{
#ifdef __GLIBC__
    if (__libc_single_threaded)
        call_membarrier(REGISTER_PRIVATE_EXPEDITED);
#endif
}

/*
 * glibc's pthread_atfork() ties the handlers to this library, and exit() then removes them, even
 * in the middle of another thread's fork. The library is never unloaded, so they need no owner.
 */
int xl_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
#ifdef __GLIBC__
    return -__register_atfork(before, in_parent, in_child, NULL);
#else
    return -pthread_atfork(before, in_parent, in_child);
#endif
}
