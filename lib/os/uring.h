/* The one io_uring that file sinks share, by way of libuv. Only the flusher writes to it. */
#pragma once

#include <sys/types.h>

#include "os/base.h"

/* For any thread to read. They outlast close. */
extern XL_HIDDEN _Atomic bool xl_uring_in_use;
extern XL_HIDDEN const char *_Atomic xl_uring_reason;

/* Sets those two, and opens the ring only if writes will really take it. Not signal-safe. */
void xl_uring_open(void);
void xl_uring_close(void);

/*
 * One request, waited for. Returns as write() does, but with a negative errno. -ENOSYS says that
 * there is no usable ring and nothing was written. The write during which the ring is lost gives
 * -EINTR, and its bytes may have reached the file.
 */
ssize_t xl_uring_write(int fd, const char *data, size_t size);

/* Waits briefly until the kernel has finished any request in flight. Signal-safe. */
void xl_uring_wait(void);

/* For a forked child: lets go of the parent's ring without calling libuv. Signal-safe. */
void xl_uring_forked(void);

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

/* Makes this the reason, and returns false. */
bool xl_uring_refuse(const char *format, ...) XL_PRINTF(1, 2);

/* `variable` is the value of UV_USE_IO_URING, or NULL. */
bool xl_uring_libuv_allows(unsigned version, const char *variable);

/* Sets up a ring like libuv's, enters it and closes it. */
bool xl_uring_kernel_allows(void);

/* Wakes a ring's polling thread. 0 or a negative errno. */
int xl_uring_wake(int ring);
