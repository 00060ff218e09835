/* Manners: the host's errno, signal mask and threads are left as they were. Signal-safe. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "os/base.h"

/* Brackets library code that makes system calls: keeps errno, and holds off cancellation. */
struct xl_host_state {
    int error;
    int cancel_state;
};

struct xl_host_state xl_host_save(void);
void xl_host_restore(struct xl_host_state host);

/* Blocks all but the fault signals, which would bypass their handlers if blocked. */
void xl_signals_block(sigset_t *previous);
void xl_signals_restore(const sigset_t *previous);

/* For the library's own thread, whose creator may have had the fault signals blocked. */
void xl_signals_admit_only_faults(void);

/* Discards the SIGPIPE or SIGXFSZ that a write has just raised along with `error`, while blocked.
 */
void xl_signals_forget_write(int error);

/* Writes everything to a descriptor of the host's, raising no signal. 0 or a negative errno. */
int xl_write_without_signals(int fd, const char *data, size_t size, int64_t deadline);
