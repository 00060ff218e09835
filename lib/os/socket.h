/* What Linux can tell about a socket, and do with one, beyond POSIX. All of it is signal-safe. */
#pragma once

#include <sys/socket.h>

#include "os/fd.h"

/* Has a UDP socket keep the errors that the network sends back, which sendmmsg() would swallow. */
void xl_udp_keep_errors(int fd, sa_family_t family);

/* Takes those errors. The latest that is not about a datagram's size, as a negative errno; or 0. */
int xl_udp_take_error(int fd);

/* Has the kernel end an idle connection whose peer answers nothing for this long. */
void xl_tcp_keep_alive(int fd, int64_t limit);

/* The same for data that is not acknowledged, or that the peer has no room for. 0 is no limit. */
void xl_tcp_limit_delivery(int fd, int64_t limit);

/* For how long a peer that has missed several tries has not answered; or 0. */
int64_t xl_tcp_silence(int fd);

/* Whether a connected peer has something to acknowledge, and has been silent for this long. */
bool xl_tcp_owes_answer(int fd, int64_t time);

/* The bytes that the kernel has taken and not sent; and those that it has no answer for. */
size_t xl_tcp_unsent(int fd);
size_t xl_tcp_unacknowledged(int fd);

/* Makes a sealed memory file. The caller has SIGXFSZ blocked. 0 or a negative errno. */
int xl_sealed_file(struct xl_fd *file, struct xl_span contents);

/* Sends a descriptor in an empty datagram, without waiting. 0 or a negative errno. */
int xl_send_descriptor(int fd, const struct xl_fd *passed);
