#include "os/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "os/sys.h"

enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

int xl_map_file(void **memory, size_t size, int protection, int flags, int fd, uint64_t offset)
{
    void *const mapped =
        XL_FAULT("mmap") ? MAP_FAILED : mmap(*memory, size, protection, flags, fd, (off_t)offset);
    xl_count(XL_SYSCALLS, 1);
    if (mapped == MAP_FAILED)
        return -errno;
    *memory = mapped;
    return 0;
}

void *xl_map(size_t size)
{
    void *memory = NULL;
    return xl_map_file(&memory, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0) == 0 ? memory
                                                                                     : NULL;
}

void *xl_map_reserve(size_t size)
{
    void *memory = NULL;
    return xl_map_file(&memory, size, PROT_NONE, ANONYMOUS, -1, 0) == 0 ? memory : NULL;
}

bool xl_map_allow(void *memory, size_t size)
{
    return XL_SYS(mprotect(memory, size, PROT_READ | PROT_WRITE)) == 0;
}

void xl_unmap(void *memory, size_t size)
{
    if (memory)
        XL_SYS_SURE(munmap(memory, size));
}

bool xl_map_replace(void *memory, size_t size, bool accessible)
{
    const int protection = accessible ? PROT_READ | PROT_WRITE : PROT_NONE;
    return xl_map_file(&memory, size, protection, ANONYMOUS | MAP_FIXED, -1, 0) == 0;
}

bool xl_map_move(void *from, size_t size, void *to)
{
    const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    return XL_SYS(mremap(from, size, size, flags, to) == MAP_FAILED ? -1 : 0) == 0;
}

/* The kernel ORs a word of each page with 0, atomically, and reports a fault as EFAULT. */
bool xl_map_allocate(void *memory, size_t size)
{
    enum { WAKE_OP_PRIVATE = 133, OR_WITH_ZERO = 2 << 28, LEAST_PAGE = 4096 };
    char *const end = (char *)memory + size;
    for (char *at = (char *)memory - (uintptr_t)memory % LEAST_PAGE; at < end; at += LEAST_PAGE)
        if (XL_SYS(syscall(SYS_futex, at, WAKE_OP_PRIVATE, 0, 0, at, OR_WITH_ZERO)) < 0)
            return false;
    return true;
}

/* posix_fallocate() returns its errno. */
int xl_file_allocate(int fd, uint64_t offset, size_t size)
{
    int result = 0;
    do
        result = XL_SYS(posix_fallocate(fd, (off_t)offset, (off_t)size));
    while (result == EINTR);
    return result < 0 ? -errno : -result;
}

struct xl_space xl_space_of(int fd)
{
    struct statfs system = {0};
    if (XL_SYS(fstatfs(fd, &system)) < 0 || system.f_blocks == 0)
        return (struct xl_space){UINT64_MAX, UINT64_MAX};
    const uint64_t block = (uint64_t)system.f_bsize;
    return (struct xl_space){system.f_blocks * block, system.f_bavail * block};
}

int xl_anchor_create(void **anchor, int fd)
{
    const int error = xl_map_file(anchor, XL_ANCHOR_SIZE, PROT_NONE, MAP_SHARED, fd, 0);
    if (!error && XL_SYS(madvise(*anchor, XL_ANCHOR_SIZE, MADV_DONTFORK)) < 0)
        return -errno;
    return error;
}

bool xl_anchor_holds_lock(int fd)
{
    /* From the kernel's headers, which musl does not carry. */
    enum { TMPFS = 0x01021994, EXT4 = 0xef53, XFS = 0x58465342 };
    struct statfs system = {0};
    return XL_SYS(fstatfs(fd, &system)) == 0 &&
           (system.f_type == TMPFS || system.f_type == EXT4 || system.f_type == XFS);
}

bool xl_anchor_exists(unsigned long pid, const char *name)
{
    char path[48];
    (void)snprintf(path, sizeof path, "/proc/%lu/maps", pid);
    FILE *const maps = XL_ALLOC(fopen(path, "re"));
    if (!maps)
        return false;
    bool found = false;
    char *line = NULL;
    for (size_t room = 0; !found && getline(&line, &room, maps) > 0;) {
        const char *const last = strrchr(line, '/');
        found = last && strstr(line, " ---s ") && strncmp(last + 1, name, strlen(name)) == 0 &&
                last[1 + strlen(name)] == '\n';
    }
    free(line);
    XL_SYS_SURE(fclose(maps));
    return found;
}
