/*
 * Descriptors that the library owns. Daemons close every descriptor and open others under
 * the same numbers, so ours remember what they refer to. Signal-safe, but for the last function.
 */
#pragma once

#include "os/base.h"

/* Relaxed atomics, so that a handler may look while the owner replaces the descriptor. */
struct xl_fd {
    _Atomic int number; /* 0, which is never ours, when there is none */
    _Atomic uint64_t device;
    _Atomic uint64_t inode;
};

/*
 * Takes over a new descriptor, and moves it above the numbers that a host is about to reuse.
 * Takes the -1 of a failed call too. 0, or a negative errno with the descriptor closed.
 */
int xl_fd_adopt(struct xl_fd *fd, int number);

/* -1 when there is none. */
int xl_fd_number(const struct xl_fd *fd);

/* Costs a system call. */
bool xl_fd_is_ours(const struct xl_fd *fd);

/* Leaves the number alone if it has become the host's. */
void xl_fd_close(struct xl_fd *fd);

/* A non-blocking pipe from the process to itself. */
struct xl_pipe {
    struct xl_fd reader;
    struct xl_fd writer;
};

int xl_pipe_open(struct xl_pipe *pipe);
void xl_pipe_close(struct xl_pipe *pipe);
bool xl_pipe_is_ours(const struct xl_pipe *pipe);

/* For a forked child: a pipe of its own, whose read end keeps its number. */
int xl_pipe_renew(struct xl_pipe *pipe);

/* False when the pipe is gone. A full pipe is readable already, and counts as success. */
bool xl_pipe_send(const struct xl_pipe *pipe, unsigned char byte);

/* Puts the working directory before a relative path. Not signal-safe. 0 or a negative errno. */
int xl_make_absolute(char *out, size_t size, const char *path);
