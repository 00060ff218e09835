/*
 * The log's sinks, as the drain sees them. A batch goes through three steps:
 *
 *     put, put, ...   encode lines into the buffer of each sink that takes them
 *     seal            the batch is final: from here on its lines are the sinks' to account for
 *     write, ...      hand over what the kernel takes now; this never waits for a reader
 *
 * Each sink has two buffers with an encoder each. The REGULAR hand belongs to the holder of
 * the drain. The RESCUE hand serves a signal handler that could not get the drain, because
 * its own thread holds it or the holder is stuck. The holder may be stopped at any
 * instruction, and may later carry on. So the rescue hand first writes what the regular hand
 * has sealed and not sent, then its own lines; and where it cannot tell whether a write
 * happened, it repeats it.
 *
 * Unless it says otherwise, a function here is for the user of the role, is signal-safe, and
 * expects its caller to look after errno and cancellation.
 */
#pragma once

#include <poll.h>

#include "buffer/line.h"
#include "os/sys.h"
#include "settings/settings.h"

enum { XL_SINKS = 16, XL_BATCH_SIZE = 256 * 1024 };

enum xl_role { XL_PRIMARY, XL_TAKEOVER };

/* Where a write runs. */
enum xl_context {
    XL_IN_CALLER,  /* a thread of the host, which must get no SIGPIPE or SIGXFSZ */
    XL_IN_FLUSHER, /* signals are blocked for good; the only context that uses the ring */
    XL_IN_HANDLER, /* as CALLER, and callback sinks keep their lines for later */
};

enum xl_progress {
    XL_SENT,    /* nothing is left: every sealed line was written, or counted as lost */
    XL_BACKLOG, /* lines are left only in sinks that hold nobody up, and the drain may go on */
    XL_STALLED, /* a sink that the drain waits for has lines left: put nothing until they go */
};

/* What to wait for, outside the drain, before writing again. */
struct xl_wait {
    nfds_t count;
    struct pollfd fds[XL_SINKS + 1]; /* the last is spare, for the waiter's own descriptor */
    int64_t retry;                   /* a deadline, or XL_NEVER */
    /* A negative errno when all that is left is for peers that are down: a flush gives up. */
    int down;
};

struct xl_callback {
    crosslog_callback *function;
    void *context;
};

/*
 * Opens the sinks that `sink` describes, or a callback sink if there is a function. Holding the
 * drain; not signal-safe. `settings` outlives the sinks. 0, or a negative errno with a message.
 */
int xl_sinks_add(const struct xl_sink_settings *sink, const struct xl_settings *settings,
                 struct xl_callback callback);

/* Closes them all, and counts what they still hold as lost. Holding the drain; not signal-safe. */
void xl_sinks_close(void);

/* Whether any sink is a terminal, for mode=auto. */
bool xl_sinks_have_terminal(void);

/* Whether a line of this level has to be on disk at once, by some sink's `sync=`. Anyone. */
bool xl_sinks_sync_at(enum crosslog_level level);

/*
 * Routes a line by level and logger. The line was counted as accepted once; at the seal that
 * is corrected to once for each sink that took it. True when the batch is full.
 */
bool xl_sinks_put(enum xl_role role, const struct xl_line *line);

/* Puts a line of the library's own in every sink. It is not counted. True when the batch is full.
 */
bool xl_sinks_put_notice(enum xl_role role, enum crosslog_level level, struct xl_span text);

/* Has every sink say that `count` lines, already counted under `cause`, never reached a drain. */
void xl_sinks_report_loss(enum xl_counter cause, uint64_t count);

void xl_sinks_seal(enum xl_role role);

/* Forgets what was put since the last seal. */
void xl_sinks_discard(enum xl_role role);

/* Also writes the loss notices that are due, so it is worth calling after an empty batch. */
enum xl_progress xl_sinks_write(enum xl_role role, enum xl_context context, struct xl_wait *wait);

/* Counts the lines of stalled sinks as lost. From now on no sink holds up the drain. */
void xl_sinks_abandon(void);

/* Waits for sinks again, in a process that lives on after all. Anyone, anywhere. */
void xl_sinks_resume(void);

/* The first failure since the last call, as a negative errno with a message, or 0. Any thread. */
int xl_sinks_take_error(void);

/* Puts the files on disk. Holding the drain. 0, or a negative errno with a message. */
int xl_sinks_sync(void);

/* Before the next write, open every file again by its path. Anyone, anywhere. */
void xl_sinks_reopen(void);

/* Before the next write, check that the descriptors are still ours. Anyone, anywhere. */
void xl_sinks_recheck(void);

/*
 * For a forked child, which may have interrupted anything: empties the buffers, and lets go of
 * what must not be shared with the parent, such as a TCP stream, a file lock or the ring.
 */
void xl_sinks_forked(void);

/* For crosslog_backend(). Any thread. */
const char *xl_sinks_backend(const char **why);

/* How the spool follows writes to regular files, to complete a batch that a kill cut short. */
struct xl_witness {
    /*
     * Before a batch's first write to a file, and again after each part of it or a rotation:
     * `lines_sent` of the batch's lines went elsewhere, and `lead` bytes of notices and the
     * like come before the next one. `fd` may be write-only.
     */
    void (*before_write)(unsigned sink, int fd, uint64_t lines_sent, size_t lead);
    /*
     * For each line put, once encoded: how many of its leading bytes the file has already. They
     * are left out, and when they are only part of the line, no fresh line is started first.
     */
    size_t (*already_written)(unsigned sink, int fd, struct xl_span line);
};

/* Either function may be NULL. Holding the drain. */
void xl_sinks_set_witness(struct xl_witness witness);
