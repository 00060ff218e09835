#include "sink/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "os/host.h"
#include "os/sys.h"
#include "text/format.h"

/* From the kernel's headers, which musl does not carry. */
enum { NOWAIT = 8, MEMORY_DEVICES = 1, TERMINAL_ALIASES = 5 };

static bool has_size_limit(void)
{
    struct rlimit limit = {0};
    return XL_SYS(getrlimit(RLIMIT_FSIZE, &limit)) < 0 || limit.rlim_cur != RLIM_INFINITY;
}

static enum xl_method first_method(const struct stat *status, bool has_reader, bool own)
{
    if (S_ISSOCK(status->st_mode))
        return XL_BY_SEND;
    if (own || !has_reader)
        return XL_BY_WRITE;
    if (S_ISFIFO(status->st_mode))
        return XL_BY_NOWAIT;
    /* Opening /dev/ptmx or /dev/tty again need not give the same terminal. */
    return major(status->st_rdev) == TERMINAL_ALIASES ? XL_BY_POLL : XL_BY_REOPEN;
}

void xl_descriptor_inspect(struct xl_descriptor *descriptor, int fd, const struct stat *status,
                           bool own)
{
    const bool regular = S_ISREG(status->st_mode);
    const bool known = descriptor->fd == fd && xl_descriptor_is(descriptor, status);
    const bool has_reader = !regular && !S_ISBLK(status->st_mode) &&
                            !(S_ISCHR(status->st_mode) && major(status->st_rdev) == MEMORY_DEVICES);
    *descriptor = (struct xl_descriptor){
        .fd = fd,
        .method = known ? descriptor->method : first_method(status, has_reader, own),
        .regular = regular,
        .has_reader = has_reader,
        .may_signal = regular ? has_size_limit() : S_ISFIFO(status->st_mode),
        .device = status->st_dev,
        .inode = status->st_ino,
    };
}

int xl_reopen_fd(int fd, int flags)
{
    char path[sizeof "/proc/thread-self/fd/2147483647"] = {0};
    xl_format(path, sizeof path - 1, "/proc/thread-self/fd/%d", fd);
    return XL_SYS(open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

int xl_make_absolute(char *out, size_t size, const char *path)
{
    size_t used = 0;
    if (path[0] != '/') {
        if (XL_SYS(getcwd(out, size - 1) ? 0 : -1) < 0)
            return errno == ERANGE ? -ENAMETOOLONG : -errno;
        used = strlen(out);
        out[used++] = '/';
    }
    if (strlen(path) >= size - used)
        return -ENAMETOOLONG;
    memcpy(out + used, path, strlen(path) + 1);
    return 0;
}

void xl_burst_begin(struct xl_burst *burst, bool signals_blocked)
{
    burst->signals_blocked = signals_blocked;
    burst->masked = false;
    burst->reopened_fd = -1;
}

void xl_burst_end(struct xl_burst *burst)
{
    /* Kept open, it would hide from the reader that the host has closed its end. */
    if (burst->reopened_fd >= 0)
        XL_SYS_SURE(close(burst->reopened_fd));
    if (burst->masked)
        xl_signals_restore(&burst->mask);
}

static ssize_t write_when_ready(int fd, const struct iovec *part)
{
    struct pollfd room = {.fd = fd, .events = POLLOUT};
    if (XL_SYS(poll(&room, 1, 0)) == 0) {
        errno = EAGAIN;
        return -1;
    }
    return XL_SYS(write(fd, part->iov_base, XL_MIN(part->iov_len, PIPE_BUF)));
}

/* As writev(). A method that turns out not to work gives way to the next. */
static ssize_t write_by_method(struct xl_descriptor *descriptor, struct xl_burst *burst,
                               const struct iovec *part)
{
    const int fd = descriptor->fd;
    if (descriptor->method == XL_BY_WRITE)
        return XL_SYS(writev(fd, part, 1));
    if (descriptor->method == XL_BY_SEND)
        return XL_SYS(send(fd, part->iov_base, part->iov_len, MSG_DONTWAIT | MSG_NOSIGNAL));
    if (descriptor->method == XL_BY_NOWAIT) {
        const ssize_t written = XL_SYS(syscall(SYS_pwritev2, fd, part, 1, -1L, -1L, NOWAIT));
        if (written >= 0 || (errno != EOPNOTSUPP && errno != ENOSYS && errno != EPERM))
            return written;
        descriptor->method = XL_BY_REOPEN;
    }
    if (descriptor->method == XL_BY_REOPEN) {
        if (burst->reopened_fd < 0)
            burst->reopened_fd = xl_reopen_fd(fd, O_WRONLY);
        if (burst->reopened_fd >= 0)
            return XL_SYS(writev(burst->reopened_fd, part, 1));
        if (errno == EACCES || errno == ENOENT)
            descriptor->method = XL_BY_POLL;
    }
    return write_when_ready(fd, part);
}

ssize_t xl_descriptor_write(struct xl_descriptor *descriptor, struct xl_burst *burst,
                            const struct iovec *part)
{
    if (descriptor->may_signal && !burst->signals_blocked && !burst->masked) {
        xl_signals_block(&burst->mask);
        burst->masked = true;
    }
    const ssize_t written = write_by_method(descriptor, burst, part);
    if (written >= 0)
        return written;
    const int error = errno;
    if (burst->masked)
        xl_signals_forget_write(error);
    return -error;
}
