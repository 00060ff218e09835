/*
 * The sink behind `file=`: a path that we open, or the host's stdout or stderr. Opening it and
 * keeping up with what happens to it is in file.c, writing in file_write.c, and rotation in
 * rotation.c.
 */
#pragma once

#include "os/fd.h"
#include "sink/sink.h"

struct xl_rotation {
    uint64_t limit; /* bytes, or 0 */
    enum xl_period every;
    enum xl_time time;
    int keep;
    int64_t latest;     /* the time of the file's latest line, to the minute; 0 when unknown */
    int64_t not_before; /* after a failure */
    _Atomic bool prune_due;
    bool rotated;              /* and the new file has yet to take a line */
    struct xl_listing listing; /* too large for the stack of a signal handler */
};

/* The holder's write, as a takeover finds it. */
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
    int64_t last_write; /* with mode=unbuffered */

    uint64_t size;     /* as last seen, plus what we have written since */
    uint64_t position; /* of the descriptor, reckoned likewise */
    bool torn;         /* the last line has no newline, and its rest will not come */
    bool shared;       /* somebody else writes to it too */
    bool inherited;    /* the description is the parent's as well */
    bool name_synced;
    bool left_unsynced; /* an earlier file has lines that may not be on disk */
    struct xl_inflight_write inflight;
    uint64_t piped; /* bytes that a reader took since the pipe's size was last considered */

    bool rotates;
    struct xl_rotation rotation;

    uint32_t mode;
    char path[XL_PATH_SIZE];      /* absolute */
    char directory[XL_PATH_SIZE]; /* here, and not on the stack of a signal handler */
};

/* Catches up with the descriptor and the path, if that is due. 0 or a negative errno. */
int xl_file_check(struct xl_sink *sink, enum xl_role role);

/* Opens the path, and only then lets go of the old descriptor. 0 or a negative errno. */
int xl_file_reopen(struct xl_file *file);

bool xl_file_path_has_moved(const struct xl_file *file);

/* As open(). */
int xl_file_open_directory(const struct xl_file *file);

int xl_file_send(struct xl_sink *sink, struct xl_attempt *attempt);
int xl_file_sync(struct xl_sink *sink);

/* Notes in the journal how much of the open batch a sink of any kind has had. */
void xl_sink_note_place(struct xl_sink *sink, struct xl_journal *journal);

/* Reads from the file, whose own descriptor is write-only. False unless all was read. */
bool xl_file_read(const struct xl_file *file, char *out, size_t size, uint64_t offset);

/* For a file sink that has just opened its path. 0, or a negative errno with a message. */
int xl_rotation_start(struct xl_sink *sink, const struct xl_sink_settings *wanted);

/* Rotates if the first line belongs in a new file, and gives the lines that belong with it. */
struct xl_run xl_rotation_admit(struct xl_sink *sink, enum xl_role role, struct xl_run run);

/* Deletes the archives beyond `keep`, if that is due. Not signal-safe. */
void xl_rotation_prune(struct xl_sink *sink);

/* stream.c: has it hold this stream from now on, for a new sink. */
void xl_stream_want(int host_fd);

/* The descriptor to write to. Within an unsafe section. */
int xl_stream_fd(int host_fd);

/* For close; and for a forked child, which holds them again when it buffers a line. */
void xl_streams_close(bool for_good);
