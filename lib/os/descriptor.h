/*
 * Writing to whatever a descriptor turns out to be, without waiting for a reader, raising a
 * signal in the host, or changing the flags of a description that the host shares. Signal-safe.
 */
#pragma once

#include <signal.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "os/base.h"

/* How to write without waiting. */
enum xl_method {
    XL_BY_WRITE,  /* files and /dev/null, which have no reader; our own non-blocking descriptors */
    XL_BY_APPEND, /* a file of the host's that lacks O_APPEND, whose bytes must not be overwritten
                   */
    XL_BY_SEND,   /* sockets */
    XL_BY_NOWAIT, /* the host's pipes, since Linux 6.4 */
    XL_BY_REOPEN, /* else a description of our own, opened through /proc for the occasion */
    XL_BY_POLL,   /* else poll() first, which another writer can still outrun */
};

struct xl_descriptor {
    int fd;
    enum xl_method method;
    bool regular;
    bool has_reader; /* it takes whole lines, PIPE_BUF at a time, and may stall */
    bool may_signal; /* a write can raise SIGPIPE or SIGXFSZ */
    dev_t device;
    ino_t inode;
};

static inline bool xl_descriptor_is(const struct xl_descriptor *descriptor,
                                    const struct stat *status)
{
    return descriptor->device == status->st_dev && descriptor->inode == status->st_ino;
}

/* Chooses the method. `own` says that we opened it, with O_NONBLOCK. */
void xl_descriptor_inspect(struct xl_descriptor *descriptor, int fd, const struct stat *status,
                           bool own);

/* What a series of writes has set up, to be undone at its end. */
struct xl_burst {
    bool signals_blocked; /* for good, by the caller */
    bool masked;
    sigset_t mask;
    int reopened_fd;
};

void xl_burst_begin(struct xl_burst *burst, bool signals_blocked);
void xl_burst_end(struct xl_burst *burst);

/* As writev() of one part, but with a negative errno. */
ssize_t xl_descriptor_write(struct xl_descriptor *descriptor, struct xl_burst *burst,
                            const struct iovec *part);

/* Opens the file behind a descriptor anew. As open(). */
int xl_reopen_fd(int fd, int flags);

/* Writes everything to a descriptor of the host's, raising no signal. 0 or a negative errno. */
int xl_write_without_signals(int fd, const char *data, size_t size, int64_t deadline);

/* Puts all files of the file system on disk. 0 or a negative errno. */
int xl_sync_file_system(int fd);

/* The regular files of an open directory. It starts zeroed, but for `fd`. */
struct xl_listing {
    int fd;
    int error; /* a negative errno, if that is why the listing ended */
    long at, size;
    _Alignas(uint64_t) char room[2048];
};

/* The next name, or NULL at the end. */
const char *xl_next_file(struct xl_listing *listing);

static inline struct iovec xl_iovec_of(struct xl_span text)
{
    const union {
        const void *in;
        void *out;
    } data = {text.data};
    return (struct iovec){data.out, text.size};
}
