#include "os/sys.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

void *xl_map(size_t size)
{
    if (XL_FAULT("mmap"))
        return NULL;
    xl_count(XL_SYSCALLS, 1);
    void *const memory = mmap(NULL, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void xl_unmap(void *memory, size_t size)
{
    if (memory)
        XL_SYS_SURE(munmap(memory, size));
}

void xl_map_replace(void *memory, size_t size)
{
    XL_SYS_SURE(mmap(memory, size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1, 0));
}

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

void xl_kernel_thread_name(char name[XL_KERNEL_NAME_SIZE])
{
    if (XL_SYS(prctl(PR_GET_NAME, name)) < 0)
        name[0] = '\0';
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
