/*
 * Rotation by size and by time. The lines' own times decide, so a file holds its own day or hour
 * however late the drain runs.
 *
 * Processes that share a file agree through a lock on the file itself: whoever holds it, and
 * finds the path still leading there, renames it. The others find that the path has moved on, and
 * follow it. Nobody waits for the lock, and the kernel frees it when its holder is killed.
 */
#pragma once

#include "sink/sink.h"

struct xl_rotation {
    uint64_t limit; /* bytes, or 0 */
    enum xl_period every;
    enum xl_time time;
    int keep;
    int64_t latest;     /* the time of the file's latest line, to the minute; 0 when unknown */
    int64_t not_before; /* after a failure */
    bool prune_due;
};

/* For a file sink that has just opened its path. 0, or a negative errno with a message. */
int xl_rotation_start(struct xl_sink *sink, const struct xl_sink_settings *wanted);

/* Rotates if the first line belongs in a new file, and gives the lines that belong with it. */
struct xl_run xl_rotation_admit(struct xl_sink *sink, struct xl_run run);

/* After a write. Archives go only once the new file has taken lines, so never to a full disk. */
void xl_rotation_prune(struct xl_sink *sink);
