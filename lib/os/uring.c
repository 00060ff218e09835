/*
 * A private libuv loop that carries one write at a time. libuv aborts when its descriptors are
 * scarce, below 3, or closed under it, and a guest may not abort. So the loop is made only when
 * there is room for it, and is run only after a check that its descriptors are still its own.
 * The waiting happens here, in poll(), so that it can end when they are not.
 */
#include "os/uring.h"

#include <errno.h>

#ifdef XL_HAVE_LIBUV

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <uv.h>

#include "os/deadlines.h"
#include "os/fd.h"
#include "os/sys.h"

enum {
    LOOP_USE_IO_URING_SQPOLL = 2, /* older headers lack the name, and may meet a newer library */
    FIRST_LOOP_FD = 48,           /* from here up, xl_fd_adopt() leaves a descriptor in place */
    LOOP_FDS = 12,                /* libuv 1.52 takes 8 */
};

struct xl_uring {
    uv_loop_t loop;
    uv_fs_t request;
    int poller; /* the loop's epoll descriptor */
    struct xl_fd ring;
    /* Relaxed: it only tells xl_uring_wait() whether to wait, and guards no data. */
    _Atomic bool in_flight;
    bool abandoned;
    struct xl_uring *next_abandoned;
};

static struct xl_uring *current;

/* Only uv_loop_close() frees a loop, and it would close descriptors that are no longer ours. */
static struct xl_uring *_Atomic abandoned_loops;

static void abandon(struct xl_uring *uring)
{
    atomic_store_explicit(&uring->in_flight, false, memory_order_relaxed);
    uring->abandoned = true;
    uring->next_abandoned = atomic_exchange(&abandoned_loops, uring);
}

/* Repeats what libuv registered, which succeeds only if this poller watches that descriptor. */
static int rewatch(int poller, int ring)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = ring};
    return XL_SYS(epoll_ctl(poller, EPOLL_CTL_MOD, ring, &event)) < 0 ? -errno : 0;
}

/* All epoll descriptors share one inode, so the poller is known by the ring that it watches. */
static bool has_its_descriptors(const struct xl_uring *uring)
{
    if (!xl_fd_is_ours(&uring->ring))
        return false;
    const int error = rewatch(uring->poller, xl_fd_number(&uring->ring));
    return error != -EBADF && error != -EINVAL && error != -ENOENT;
}

static void on_written(uv_fs_t *request)
{
    struct xl_uring *const uring = request->data;
    atomic_store_explicit(&uring->in_flight, false, memory_order_relaxed);
}

static int submit(struct xl_uring *uring, int fd, const char *data, size_t size)
{
    const uv_buf_t buffer = {.base = xl_iovec_of((struct xl_span){data, size}).iov_base,
                             .len = size};
    uring->request.data = uring;
    atomic_store_explicit(&uring->in_flight, true, memory_order_relaxed);
    const int error = uv_fs_write(&uring->loop, &uring->request, fd, &buffer, 1, -1, on_written);
    if (error)
        on_written(&uring->request);
    return error;
}

static bool is_in_flight(const struct xl_uring *uring)
{
    return atomic_load_explicit(&uring->in_flight, memory_order_relaxed);
}

static bool poll_for_completion(const struct xl_uring *uring, int timeout_ms)
{
    struct pollfd completion = {.fd = xl_fd_number(&uring->ring), .events = POLLIN};
    const int ready = XL_SYS(poll(&completion, 1, timeout_ms));
    if (ready < 0)
        xl_sleep(XL_POLL_INTERVAL);
    return ready > 0;
}

/* False when the result cannot be had, and then the write may or may not have happened. */
static bool await(struct xl_uring *uring)
{
    for (;;) {
        const bool completed = poll_for_completion(uring, XL_CHECK_INTERVAL / XL_MS);
        if (!has_its_descriptors(uring))
            return false;
        uv_run(&uring->loop, UV_RUN_NOWAIT);
        if (!is_in_flight(uring))
            return true;
        /* libuv's own wake-up can miss the polling thread, or meet a new seccomp filter. */
        const int error = completed ? 0 : xl_uring_wake(xl_fd_number(&uring->ring));
        if (error == -EPERM || error == -EACCES || error == -ENOSYS)
            return false;
    }
}

/* Descriptors that hold the low numbers, so that libuv's land above those a host reuses. */
struct placeholders {
    size_t count;
    int fds[FIRST_LOOP_FD + LOOP_FDS];
    int highest;
};

static void release_placeholders(struct placeholders *placeholders, int from)
{
    for (size_t i = placeholders->count; i-- > 0;) {
        if (placeholders->fds[i] >= from) {
            XL_SYS_SURE(close(placeholders->fds[i]));
            placeholders->fds[i] = placeholders->fds[--placeholders->count];
        }
    }
}

static bool make_room(struct placeholders *placeholders)
{
    for (size_t high = 0; high < LOOP_FDS && placeholders->count < XL_LENGTH(placeholders->fds);) {
        const int fd = XL_SYS(eventfd(0, EFD_CLOEXEC));
        if (fd < 0)
            return xl_uring_refuse("no descriptors to spare for libuv: %s", strerror(errno));
        placeholders->fds[placeholders->count++] = fd;
        placeholders->highest = XL_MAX(placeholders->highest, fd);
        high += fd >= FIRST_LOOP_FD;
    }
    release_placeholders(placeholders, FIRST_LOOP_FD);
    return true;
}

/* libuv does not tell its ring's number, but until the loop first runs it watches nothing else. */
static bool find_ring(struct xl_uring *uring, const struct placeholders *placeholders)
{
    enum { TAKEN_BY_OTHER_THREADS = 64 };
    for (int fd = placeholders->highest + TAKEN_BY_OTHER_THREADS; fd >= FIRST_LOOP_FD; fd--)
        if (rewatch(uring->poller, fd) == 0)
            return xl_fd_adopt(&uring->ring, fd) == 0;
    return false;
}

/* A write to no file makes libuv set up its ring now, while the probe and the room hold. */
static bool start_ring(struct xl_uring *uring, const struct placeholders *placeholders)
{
    uring->poller = uv_backend_fd(&uring->loop);
    if (uv_version() < XL_LIBUV_RING_BY_OPTION) {
        if (!find_ring(uring, placeholders))
            return false;
    } else if (uv_loop_configure(&uring->loop, (uv_loop_option)LOOP_USE_IO_URING_SQPOLL) != 0) {
        return false;
    }
    if (submit(uring, -1, "", 0) != 0)
        return false;
    const bool found = xl_fd_number(&uring->ring) >= 0 || find_ring(uring, placeholders);
    if (!found)
        uv_run(&uring->loop, UV_RUN_DEFAULT);
    else if (!await(uring))
        return false;
    uv_fs_req_cleanup(&uring->request);
    return found;
}

static void destroy(struct xl_uring *uring)
{
    if (is_in_flight(uring) || uv_loop_close(&uring->loop) != 0)
        abandon(uring);
    else
        free(uring);
}

static struct xl_uring *create(const struct placeholders *placeholders)
{
    struct xl_uring *const uring = XL_ALLOC(calloc(1, sizeof *uring));
    const int error = uring ? uv_loop_init(&uring->loop) : -ENOMEM;
    if (error) {
        free(uring);
        xl_uring_refuse("libuv could not make a loop: %s", strerror(-error));
        return NULL;
    }
    if (!start_ring(uring, placeholders)) {
        destroy(uring);
        xl_uring_refuse("libuv %s did not set up a ring", uv_version_string());
        return NULL;
    }
    (void)xl_uring_refuse("through libuv %s", uv_version_string());
    return uring;
}

void xl_uring_open(void)
{
    struct placeholders placeholders = {0};
    if (xl_uring_libuv_allows(uv_version(), getenv("UV_USE_IO_URING")) &&
        make_room(&placeholders) && xl_uring_kernel_allows())
        current = create(&placeholders);
    release_placeholders(&placeholders, 0);
    xl_uring_in_use = current != NULL;
}

void xl_uring_close(void)
{
    if (current && !current->abandoned)
        (has_its_descriptors(current) ? destroy : abandon)(current);
    current = NULL;
}

static ssize_t stop_using(const char *why)
{
    xl_uring_in_use = false;
    xl_uring_reason = why;
    return -ENOSYS;
}

ssize_t xl_uring_write(int fd, const char *data, size_t size)
{
    static const char broken[] = "the ring stopped working";
    if (!current || !xl_uring_in_use)
        return -ENOSYS;
    if (current->abandoned)
        return stop_using(broken);
    if (XL_FAULT("uv_fs_write"))
        return -errno;
    if (has_its_descriptors(current) && submit(current, fd, data, size) == 0) {
        XL_STEP("uring.submitted");
        if (await(current)) {
            const ssize_t result = current->request.result;
            uv_fs_req_cleanup(&current->request);
            /* The kernel cancels a write for which it cannot start a worker thread. */
            return result == -ECANCELED || result == -ENOSYS ? stop_using(broken) : result;
        }
    }
    /* A host that took the ring may have taken `fd` too, so the caller has to look again. */
    abandon(current);
    return -EINTR;
}

/* The flusher may never collect the result, but the ring is readable once there is one. */
void xl_uring_wait(void)
{
    const int64_t deadline = xl_after(XL_RING_WRITE_LIMIT);
    while (current && is_in_flight(current) && xl_monotonic() < deadline)
        if (poll_for_completion(current, 1))
            return;
}

/* libuv does not tell the loop's other descriptors, so they stay until exec or exit. */
void xl_uring_forked(void)
{
    if (!current)
        return;
    if (!current->abandoned) {
        if (has_its_descriptors(current))
            XL_SYS_SURE(close(current->poller));
        xl_fd_close(&current->ring);
        abandon(current);
    }
    current = NULL;
    stop_using("a forked child uses plain writes");
}

#else

void xl_uring_open(void)
{
    xl_uring_refuse("crosslog was built without libuv");
}

void xl_uring_close(void)
{
}

ssize_t xl_uring_write(int fd, const char *data, size_t size)
{
    (void)fd, (void)data, (void)size;
    return -ENOSYS;
}

void xl_uring_wait(void)
{
}

void xl_uring_forked(void)
{
}

#endif
