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
