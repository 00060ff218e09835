/* Opens and closes sinks, and passes on what concerns them all. */
#include <errno.h>

#include "buffer/registry.h"
#include "buffer/thread.h"
#include "os/deadlines.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/signals.h"
#include "os/uring.h"
#include "sink/file.h"

struct xl_table xl_table;

static _Atomic int lowest_sync_level = CROSSLOG_LEVEL_OFF;

static _Atomic unsigned requests[XL_SINKS];

_Static_assert((int)XL_SINKS <= XL_SPOOL_SINKS, "every sink has a place in the journal");

static void release(struct xl_sink *sink)
{
    if (sink->kind && sink->kind->close)
        sink->kind->close(sink);
    for (size_t role = 0; role < XL_LENGTH(sink->buffers); role++) {
        xl_unmap(sink->buffers[role].index, sink->buffers[role].mapped);
        xl_unmap(sink->buffers[role].message, sink->buffers[role].message_room);
        xl_encoder_close(sink->buffers[role].encoder);
    }
}

static int open_buffers(struct xl_sink *sink, const struct xl_sink_settings *wanted,
                        const struct xl_settings *settings)
{
    struct xl_sink_settings layout = *wanted;
    const bool usual = layout.format == XL_FORMAT_TEXT && !layout.pattern[0] && !layout.source;
    if (usual && sink->pattern)
        memcpy(layout.pattern, sink->pattern, strlen(sink->pattern) + 1);
    for (size_t role = 0; role < XL_LENGTH(sink->buffers); role++) {
        struct xl_buffer *const buffer = &sink->buffers[role];
        const int error = xl_encoder_open(&buffer->encoder, &layout, settings, sink->destination);
        if (error)
            return error;
        size_t line_room = XL_FRAMING_SIZE + sink->extra_room + xl_encoder_room(buffer->encoder);
        if (sink->splits_lines) {
            /* The line that passes the limit, and then the rest. */
            line_room = XL_SPLIT_SIZE + 2 * line_room;
            buffer->message_room = xl_split_room(settings->max_line);
            buffer->message = xl_map(buffer->message_room);
        }
        if ((sink->splits_lines && !buffer->message) || xl_buffer_map(buffer, line_room) < 0)
            return xl_fail(-ENOMEM, "There is no memory for the buffers of %s.", sink->name);
    }
    return 0;
}

/* Sinks with the same route take the same lines to the same place, so their counts compare. */
static uint32_t route_of(const struct xl_sink *sink)
{
    const char level = (char)(sink->level ^ sink->splits_lines << 6);
    const uint32_t hash = xl_hash(XL_HASH_SEED, xl_span_of(sink->name));
    return xl_hash(xl_hash(hash, (struct xl_span){&level, 1}), xl_span_of(sink->loggers));
}

enum destination { TO_CALLBACK, TO_FILE, TO_SYSLOG, TO_JOURNAL, DESTINATIONS };

static bool sends_to(enum destination destination, const struct xl_sink_settings *wanted,
                     struct xl_callback callback)
{
    const bool syslog = wanted->syslog.transport != XL_SYSLOG_NONE;
    const bool has_other = callback.function || syslog || wanted->journal[0];
    const bool file =
        wanted->target == XL_TARGET_UNSET ? !has_other : wanted->target != XL_TARGET_NONE;
    return (const bool[DESTINATIONS]){callback.function, file, syslog,
                                      wanted->journal[0]}[destination];
}

static int open_sink(unsigned index, enum destination destination,
                     const struct xl_sink_settings *wanted, const struct xl_settings *settings,
                     struct xl_callback callback)
{
    if (index == XL_SINKS)
        return xl_fail(-EMFILE, "A log has at most %d sinks.", XL_SINKS);
    struct xl_sink *const sink = &xl_table.sinks[index];
    *sink = (struct xl_sink){
        .index = index,
        .asked = &requests[index],
        .level = wanted->level,
        .splits_lines = wanted->splits_lines && wanted->format != XL_FORMAT_JSON,
        .sync_level = CROSSLOG_LEVEL_OFF,
    };
    requests[index] = 0;
    memcpy(sink->loggers, wanted->loggers, sizeof sink->loggers);

    int error = 0;
    if (destination == TO_CALLBACK)
        xl_callback_open(sink, callback);
    else if (destination == TO_FILE)
        error = xl_file_open(sink, wanted);
    else if (destination == TO_SYSLOG)
        error = xl_syslog_open(sink, wanted, settings);
    else
        error = xl_journald_open(sink, wanted, settings);
    if (!error)
        error = open_buffers(sink, wanted, settings);
    sink->route = route_of(sink);
    sink->fails_silently = sink->is_stderr || wanted->fails_silently;
    sink->is_unbuffered = settings->mode == XL_MODE_UNBUFFERED;
    if (error)
        release(sink);
    return error;
}

static void consider_ring(const struct xl_settings *settings)
{
    bool suits = false;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        suits |= sink->suits_ring;
    xl_uring_in_use = false;
    if (settings->io != XL_IO_URING) {
        xl_uring_reason = "io=uring was not asked for";
    } else if (settings->mode != XL_MODE_AUTO && settings->mode != XL_MODE_BACKGROUND) {
        xl_uring_reason = "only mode=background uses io_uring";
    } else if (!suits) {
        xl_uring_reason = "no sink is the path of a regular file";
    } else if (settings->mode == XL_MODE_AUTO && xl_sinks_have_terminal()) {
        xl_uring_reason = "mode=auto is unbuffered on a terminal";
    } else {
        xl_table.tried_ring = true;
        xl_uring_open();
    }
}

int xl_sinks_add(const struct xl_sink_settings *sink, const struct xl_settings *settings,
                 struct xl_callback callback)
{
    XL_ASSERT(xl_owner_is(XL_PRIMARY));
    const unsigned first = xl_table.count;
    unsigned count = 0;
    for (enum destination destination = 0; destination < DESTINATIONS; destination++) {
        if (!sends_to(destination, sink, callback))
            continue;
        const int error =
            callback.function && destination != TO_CALLBACK
                ? xl_fail(-EINVAL, "A callback sink takes no 'file', 'syslog' or 'journal'.")
                : open_sink(first + count, destination, sink, settings, callback);
        while (error && count > 0)
            release(&xl_table.sinks[first + --count]);
        if (error)
            return error;
        count++;
    }
    xl_table.overflow = settings->overflow;
    xl_table.count = first + count;
    for (struct xl_sink *added = &xl_table.sinks[first]; added < xl_table_end(); added++)
        lowest_sync_level = XL_MIN(lowest_sync_level, added->sync_level);
    if (!xl_table.tried_ring)
        consider_ring(settings);
    return 0;
}

/* It allocates, so a handler that logs or exits has to wait for it. */
static void housekeep(void)
{
    while (atomic_exchange(&xl_table.housekeeping_is_due, false)) {
        sigset_t mask;
        xl_signals_block(&mask);
        for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
            if (sink->kind->housekeep)
                sink->kind->housekeep(sink);
        xl_signals_restore(&mask);
    }
}

/* With a deadline, it also waits for another thread's. A failed try leaves the work to that one. */
void xl_sinks_housekeep(int64_t deadline)
{
    XL_ASSERT(!(xl_context() & XL_IN_HANDLER) && !xl_owner_is_me());
    for (bool wait = deadline != XL_AT_ONCE; wait || xl_table.housekeeping_is_due; wait = false) {
        if (xl_lock_is_mine(XL_LOCK_HOUSEKEEPING) || !xl_lock_until(XL_LOCK_HOUSEKEEPING, deadline))
            return;
        housekeep();
        xl_unlock(XL_LOCK_HOUSEKEEPING);
    }
}

void xl_sinks_await(bool is_closing)
{
    XL_ASSERT(!xl_owner_is_me());
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        if (sink->kind->await)
            sink->kind->await(sink, is_closing);
}

void xl_sinks_identify(struct xl_spool_identity *identity)
{
    identity->first_file = xl_table.count ? xl_table.sinks[0].file_digest : 0;
    identity->sinks = identity->files = XL_DIGEST_SEED;
    for (const struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++) {
        const uint64_t *const file = &sink->file_digest;
        identity->sinks =
            xl_digest(identity->sinks, *file ? file : &identity->program, sizeof *file);
        if (*file)
            identity->files = xl_digest(identity->files, file, sizeof *file);
    }
}

int64_t xl_sinks_patience(void)
{
    return xl_table.overflow == XL_OVERFLOW_DROP ? XL_SHORT_STALL_LIMIT : XL_STALL_LIMIT;
}

bool xl_sinks_have_stderr(void)
{
    bool found = false;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        found |= sink->is_stderr;
    return found;
}

void xl_sinks_close(void)
{
    xl_lock(XL_LOCK_HOUSEKEEPING);
    housekeep();
    const unsigned count = atomic_exchange(&xl_table.count, 0);
    xl_unlock(XL_LOCK_HOUSEKEEPING);
    for (unsigned i = 0; i < count; i++) {
        xl_sink_close_backlog(&xl_table.sinks[i]);
        release(&xl_table.sinks[i]);
    }
    xl_uring_close();
    lowest_sync_level = CROSSLOG_LEVEL_OFF;
    xl_streams_close(true);
    xl_sinks_resume();
    xl_table.tried_ring = false;
    memset(xl_table.lines_put, 0, sizeof xl_table.lines_put);
}

bool xl_sinks_are_resolving(void)
{
    bool found = false;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        found |= sink->is_resolving;
    return found;
}

bool xl_sinks_have_terminal(void)
{
    bool found = false;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        found |= sink->destination.terminal;
    return found;
}

bool xl_sinks_sync_at(enum crosslog_level level)
{
    return (int)level >= atomic_load_explicit(&lowest_sync_level, memory_order_relaxed);
}

int xl_sinks_sync(void)
{
    int result = 0;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++) {
        const int error = sink->kind->sync ? sink->kind->sync(sink) : 0;
        if (!error)
            continue;
        xl_count(XL_ERRORS, 1);
        result = xl_fail(error, "Cannot sync %s: %s.", sink->name, strerror(-error));
    }
    return result;
}

void xl_sinks_ask(enum xl_request request)
{
    for (unsigned i = 0; i < xl_table.count; i++)
        atomic_fetch_or_explicit(&requests[i], request, memory_order_relaxed);
}

void xl_sinks_forked(void)
{
    xl_table.housekeeping_is_due = xl_table.is_saving = false;
    xl_sinks_resume();
    xl_uring_forked();
    xl_streams_close(false);
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++) {
        xl_buffer_clear(&sink->buffers[XL_PRIMARY]);
        xl_buffer_clear(&sink->buffers[XL_TAKEOVER]);
        xl_sink_forget_backlog(sink);
        xl_sink_forget_losses(sink);
        sink->mid_line = false;
        if (sink->kind->forked)
            sink->kind->forked(sink);
    }
    memset(xl_table.lines_put, 0, sizeof xl_table.lines_put);
    xl_sinks_ask(XL_RECHECK);
}
