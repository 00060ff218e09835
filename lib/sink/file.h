/*
 * The sink behind `file=`: a path that we open, or the host's stdout or stderr. Opening it and
 * keeping up with what happens to it is in file.c, and writing in file_write.c.
 */
#pragma once

#include "os/descriptor.h"
#include "os/fd.h"
#include "sink/rotation.h"
#include "sink/sink.h"

/* The regular hand's write, as the rescue hand finds it. */
struct xl_inflight_write {
    _Atomic bool active;
    struct xl_run run;
    struct iovec part;
};

struct xl_file {
    int host_fd; /* 1 or 2; or -1 for a path */
    struct xl_fd own;
    struct xl_descriptor descriptor;
    int64_t next_check;
    _Atomic bool changing; /* a check is under way, which a rescue must not start again */

    uint64_t size;     /* as last seen, plus what we have written since */
    uint64_t position; /* of the descriptor, reckoned likewise */
    bool torn;         /* the last line has no newline, and its rest will not come */
    bool shared;       /* somebody else writes to it too */
    bool inherited;    /* the description is the parent's as well */
    bool witnessed;    /* the witness knows where this batch went */
    bool name_synced;
    bool left_unsynced; /* an earlier file has lines that may not be on disk */
    struct xl_inflight_write inflight;

    bool rotates;
    struct xl_rotation rotation;

    uint32_t mode;
    char path[XL_PATH_SIZE]; /* absolute */
};

/* Catches up with the descriptor and the path, if that is due. 0 or a negative errno. */
int xl_file_check(struct xl_sink *sink);

/* Opens the path, and only then lets go of the old descriptor. 0 or a negative errno. */
int xl_file_reopen(struct xl_file *file);

bool xl_file_path_has_moved(const struct xl_file *file);

/* As open(). */
int xl_file_open_directory(const struct xl_file *file);

int xl_file_send(struct xl_sink *sink, struct xl_attempt *attempt);
int xl_file_sync(struct xl_sink *sink);

/* The descriptor of a sink that writes to a regular file; else -1. */
int xl_file_regular_fd(const struct xl_sink *sink);

/* The next bytes complete the file's last line. */
void xl_file_resume_line(struct xl_sink *sink);

/* Reads from the file, whose own descriptor is write-only. False unless all was read. */
bool xl_file_read(const struct xl_file *file, char *out, size_t size, uint64_t offset);
