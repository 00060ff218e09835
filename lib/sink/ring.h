/* The one io_uring that all file sinks share, and the reason when there is none. */
#pragma once

#include <sys/types.h>

#include "settings/settings.h"

/* Opens the ring for a new sink, if the settings ask for it and it can serve. Not signal-safe. */
void xl_ring_consider(const struct xl_settings *settings, bool appends_to_regular_file);
void xl_ring_close(void);

/* As write(), but with a negative errno; -ENOSYS when there is no ring. For the flusher only. */
ssize_t xl_ring_write(int fd, struct xl_span text);

/* Waits briefly for a request in flight. */
void xl_ring_wait(void);

/* For a forked child. */
void xl_ring_detach(void);
