/*
 * Writes a dead process's lines to this one's sinks, a batch at a time, and moves the marks in
 * its file as its own drain would have. So a recovery that is killed leaves what any kill leaves.
 */
#pragma once

#include <errno.h>

#include "spool/reader.h"

/* Why a replay stopped, besides an error of the spool file's own. */
enum {
    XL_REPLAY_SINK_FAILED = -ECOMM,
    XL_REPLAY_OVERTAKEN = -ESTALE, /* by another writer, in a torn line: read the file again */
};

/*
 * `fd` is the locked file, which has lines pending. A notice follows the last. Holding
 * the drain. 0, or a negative errno with what is left still in the file. If any lines were
 * `unclaimed`, all are pending in it again at the end, for crosslog-recover.
 */
int xl_spool_replay(struct xl_spool_reader *reader, int fd, size_t max_line);

/* For a callback that ends the process during a replay, so that it gets no line twice. Signal-safe.
 */
void xl_replay_save_progress(void);
