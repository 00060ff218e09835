/* The log's life cycle, and its slow path. An int is 0, or a negative errno with a message. */
#pragma once

#include <stdarg.h>

#include "buffer/writer.h"
#include "os/lock.h"
#include "sink/sinks.h"

/* docs/design.md has the transitions. */
enum xl_phase {
    XL_CLOSED,
    XL_OPEN,
    XL_CLOSING,
    XL_EXITING, /* the exit drain is running; it and the next two never lead back to the above */
    XL_EXITED,
    XL_STUCK, /* it has exited without getting the drain, so each line needs a takeover */
    XL_DYING, /* a signal handler is draining; afterwards the phase is what it would have been */
};

struct xl_log {
    /*
     * NULL while lines go to stderr. A caller reads it after entering XL_IN_LOG_CALL or claiming a
     * slot; close clears it before looking for those. Whoever changes any of this goes on to call
     * xl_invalidate_fast_path().
     */
    struct xl_store *_Atomic store;
    _Atomic(enum xl_mode) mode; /* never XL_MODE_AUTO while open */
    _Atomic bool drops;         /* overflow=drop */
    _Atomic bool wants_spool;   /* a forked child makes its own at its first line */

    struct xl_settings settings; /* as opened */
};

extern XL_HIDDEN struct xl_log xl_log;

/* phase.c. All are signal-safe. */

enum xl_phase xl_phase(void);
void xl_phase_set(enum xl_phase phase);

/* Also while a handler is draining. */
bool xl_exit_has_begun(void);

/* xl_log.mode, until exit makes it XL_MODE_UNBUFFERED. */
enum xl_mode xl_log_mode(void);

/* These bracket XL_DYING. Several handlers may be in it at once. */
void xl_dying_begin(void);
void xl_dying_end(void);

/*
 * While the process ends, its other threads wait here, so that the last drain has an end and no
 * write is under way to be cut short. The wait is limited, since the process may live after all.
 */
void xl_park_if_ending(void);

void xl_phase_note_exit(void);
void xl_phase_forked(void);

/* open.c */

/* Takes the control lock. False at the deadline. */
bool xl_control_lock(int64_t deadline);
void xl_control_unlock(void);

/* These need that lock. A log whose drain is stuck stays open. */
int xl_log_open(const char *text);
int xl_log_close(void);
int xl_log_preset(const char *key, const char *value);
int xl_log_add_sink(const char *text, struct xl_callback callback);

/* Makes a store, and zeroes the counters; or NULL. Holding the drain, or alone in a child. */
struct xl_store *xl_log_new_store(void);

/*
 * For close and exit, once no new call buffers: waits for those under way, flushes, and stops the
 * flusher. False if a call is still under way. `*in_time` turns false if a sink is given up on.
 */
bool xl_log_finish_calls(int64_t limit, bool *in_time);

/* recovery.c: writes what dead processes of this name left, and logs what it cannot do. */
void xl_log_recover(void);

/* exit.c: installs the handlers for exit() and quick_exit(), once. */
void xl_log_watch_exit(void);

/* fork.c. Signals are blocked from the first of these until one of the others. */
void xl_log_before_fork(void);
void xl_log_after_fork(void);
void xl_log_after_fork_in_child(void);

/* Before a line: gives a forked child its spool, if xl_log.wants_spool. */
void xl_log_open_child_spool(struct xl_store *store);

/* submit.c: the ways into the log for a call that does not take the fast path. */

/* A log call that passed its gate, as the caller made it. */
struct xl_call {
    const unsigned char *gate;
    enum crosslog_level level;
    struct crosslog_site_v1 *site; /* NULL unless a macro made the call */
    const char *file;              /* may be NULL, like `function` and `fields` */
    const char *function;
    int line;
    const struct crosslog_field *fields;

    const char *format; /* with `values`, which are only ever copied; or NULL, and then `text` */
    va_list *values;
    struct xl_span text;
};

/* Puts as much of the message as fits in `out`, and returns its full size. */
static inline size_t xl_call_message(const struct xl_call *call, char *out, size_t room,
                                     size_t (*format)(char *, size_t, const char *, va_list))
{
    if (call->format)
        return format(out, room, call->format, *call->values);
    memcpy(out, call->text.data, XL_MIN(call->text.size, room));
    return call->text.size;
}

/* The slow path, which can take any log call in any state of the process. */
void xl_submit(const struct xl_call *call);

/* Gives the calling thread an entry until it ends, unless it has one. False if none is left. */
bool xl_thread_register(void);

/* deliver.c: writes the record, or counts it as lost, and does what the mode asks for then. */
void xl_deliver(struct xl_store *store, const struct xl_origin *origin, struct xl_draft *draft,
                enum crosslog_level level);

/* Whether a line below ERROR can now do without all that, as long as it fits its page. */
bool xl_deliver_allows_fast_path(void);

/*
 * emergency.c, for lines that cannot touch their thread's page: format on the stack, claim a slot,
 * and send a byte down the self-pipe. These take no lock, and are signal-safe.
 */
void xl_emergency_submit(const struct xl_call *call);

/* While the log is closed: stamps a line of finished text, and writes it to stderr. */
void xl_write_direct(struct xl_line *line, int64_t deadline);
