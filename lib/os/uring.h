/* Appending to regular files through io_uring, by way of libuv. Only the flusher writes. */
#pragma once

#include <sys/types.h>

#include "os/base.h"

struct xl_uring;

/*
 * NULL unless the writes will really take the ring. Either way `*why` gets the reason, which
 * lasts until the next call. Not signal-safe.
 */
struct xl_uring *xl_uring_open(const char **why);
void xl_uring_close(struct xl_uring *uring);

/*
 * One request, waited for. Returns as write() does, but with a negative errno. -ENOSYS says that
 * the ring has become unusable and nothing was written: use plain writes from now on. The write
 * during which the ring is lost gives -EINTR, and its bytes may have reached the file.
 */
ssize_t xl_uring_write(struct xl_uring *uring, int fd, const char *data, size_t size);

/* Waits, up to a deadline, until the kernel has finished any request in flight. Signal-safe. */
void xl_uring_wait(const struct xl_uring *uring, int64_t deadline);

/* For a forked child: lets go of the parent's ring without calling libuv. Signal-safe. */
void xl_uring_detach(struct xl_uring *uring);

/*
 * uring_probe.c: whether libuv would put a write on io_uring. Where it cannot, it silently starts
 * its thread pool, after which a forked child crashes in exit(). So the answer must come before any
 * request.
 */

/* In the form of uv_version(). */
enum {
    XL_LIBUV_RING_BY_DEFAULT = 0x012d00, /* 1.45: each loop has a ring from the start */
    XL_LIBUV_RING_BY_OPTION = 0x013100,  /* 1.49: a loop that asks gets one on first use */
    XL_LIBUV_RING_BY_VARIABLE = 0x013200 /* 1.50: and only with UV_USE_IO_URING=1 */
};

struct xl_reason {
    char text[128];
};

/* Writes the reason and returns false. */
bool xl_uring_refuse(struct xl_reason *reason, const char *format, ...) XL_PRINTF(2, 3);

/* `variable` is the value of UV_USE_IO_URING, or NULL. */
bool xl_uring_libuv_allows(unsigned version, const char *variable, struct xl_reason *reason);

/* Sets up a ring like libuv's, enters it and closes it. */
bool xl_uring_kernel_allows(struct xl_reason *reason);

/* Wakes a ring's polling thread. 0 or a negative errno. */
int xl_uring_wake(int ring);
