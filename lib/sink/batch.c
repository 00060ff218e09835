/* The steps of a batch, which sinks.h describes, across all sinks. */
#include <errno.h>
#include <string.h>

#include "os/time.h"
#include "sink/accounting.h"
#include "sink/file.h"
#include "sink/route.h"
#include "sink/table.h"

static struct xl_witness witness;

/* Puts a line when there is more to it than encoding: a notice, a full buffer or a recovery. */
XL_NOINLINE static void put_slowly(struct xl_sink *sink, enum xl_role role,
                                   const struct xl_line *line)
{
    struct xl_buffer *const buffer = &sink->buffers[role];
    xl_buffer_compact(buffer);
    /* The rescue hand waits with its notices until it has sent the other's. */
    if (sink->has_unreported && role == XL_PRIMARY && !witness.already_written)
        xl_sink_put_losses(sink, buffer, line->wall);
    if (!xl_buffer_has_room(buffer)) {
        buffer->refused++;
        return;
    }
    char *const start = xl_buffer_tail(buffer);
    size_t size = (size_t)(xl_sink_encode(sink, buffer, line) - start);
    const int fd = witness.already_written ? xl_file_regular_fd(sink) : -1;
    if (fd >= 0) {
        const size_t had = witness.already_written(sink->index, fd, (struct xl_span){start, size});
        if (had >= size) {
            buffer->duplicates++;
            return;
        }
        if (had > 0)
            xl_file_resume_line(sink);
        size -= had;
        memmove(start, start + had, size);
    }
    xl_buffer_add(buffer, start + size, line->source->level);
}

bool xl_sinks_put(enum xl_role role, const struct xl_line *line)
{
    bool full = false;
    xl_table.lines_put[role]++;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++) {
        if (!xl_sink_takes(sink, line))
            continue;
        struct xl_buffer *const buffer = &sink->buffers[role];
        buffer->taken++;
        if (XL_UNLIKELY(sink->splits_minutes))
            xl_buffer_note_time(buffer, line->wall);
        if (XL_UNLIKELY(atomic_load_explicit(&sink->has_unreported, memory_order_relaxed) ||
                        !xl_buffer_has_room(buffer) || witness.already_written))
            put_slowly(sink, role, line);
        else
            xl_buffer_add(buffer, xl_sink_encode(sink, buffer, line), line->source->level);
        full |= buffer->end.bytes >= buffer->full_at;
    }
    return full;
}

bool xl_sinks_put_notice(enum xl_role role, enum crosslog_level level, struct xl_span text)
{
    bool full = false;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++) {
        struct xl_buffer *const buffer = &sink->buffers[role];
        xl_buffer_compact(buffer);
        xl_sink_put_notice(sink, buffer, level, text);
        full |= buffer->end.bytes >= buffer->full_at;
    }
    return full;
}

void xl_sinks_report_loss(enum xl_counter cause, uint64_t count)
{
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        xl_sink_add_unreported(sink, cause, count);
}

static bool has_pending(struct xl_buffer *buffer)
{
    return !xl_run_is_empty(xl_buffer_pending(buffer));
}

static void seal(struct xl_sink *sink, enum xl_role role)
{
    struct xl_buffer *const buffer = &sink->buffers[role];
    if (!has_pending(buffer))
        sink->takeover_is_older = role == XL_PRIMARY && has_pending(&sink->buffers[XL_TAKEOVER]);
    const uint64_t refused = buffer->refused;
    const uint64_t duplicates = buffer->duplicates;
    xl_buffer_seal(buffer);
    if (XL_UNLIKELY(duplicates))
        xl_count(XL_WRITTEN, duplicates);
    if (XL_UNLIKELY(refused)) {
        xl_count(XL_LOST_STALLED, refused);
        xl_sink_add_unreported(sink, XL_LOST_STALLED, refused);
        xl_sink_failed(sink, "keep more lines for", -ENOBUFS);
    }
}

void xl_sinks_seal(enum xl_role role)
{
    uint64_t taken = 0;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++) {
        taken += sink->buffers[role].taken;
        seal(sink, role);
    }
    if (taken != xl_table.lines_put[role])
        xl_count(XL_ACCEPTED, taken - xl_table.lines_put[role]);
    xl_table.lines_put[role] = 0;
}

void xl_sinks_discard(enum xl_role role)
{
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        xl_buffer_discard(&sink->buffers[role]);
    xl_table.lines_put[role] = 0;
}

static int send_buffer(struct xl_sink *sink, struct xl_buffer *buffer, struct xl_attempt *attempt)
{
    if (!has_pending(buffer))
        return 0;
    attempt->buffer = buffer;
    if (buffer == &sink->buffers[attempt->role])
        return sink->kind->send(sink, attempt);
    /* Pairs with the load in xl_buffer_compact(). */
    buffer->borrowed = true;
    const int error = sink->kind->send(sink, attempt);
    buffer->borrowed = false;
    return error;
}

/* Sends the lines, and then the notices that are still due. False if any are left pending. */
static bool send_all(struct xl_sink *sink, struct xl_attempt *attempt)
{
    struct xl_buffer *const own = &sink->buffers[attempt->role];
    int error = 0;
    for (unsigned turn = 0; turn < 2 && !error; turn++)
        error = send_buffer(sink, xl_sink_buffer_in_turn(sink, turn), attempt);
    if (XL_UNLIKELY(sink->has_unreported) && !error && !own->taken) {
        xl_buffer_compact(own);
        if (xl_sink_put_losses(sink, own, xl_wall())) {
            seal(sink, attempt->role);
            error = send_buffer(sink, own, attempt);
        }
    }
    if (error && error != -EAGAIN) {
        sink->last_error = error;
        xl_sink_failed(sink, "write to", error);
        xl_sink_lose(sink, XL_LOST_ERROR);
    }
    xl_buffer_compact(own);
    return error != -EAGAIN;
}

static bool is_waited_for(const struct xl_sink *sink)
{
    return !sink->never_waited_for && !xl_table.abandoned &&
           (xl_table.overflow == XL_OVERFLOW_BLOCK || xl_table.count == 1);
}

enum xl_progress xl_sinks_write(enum xl_role role, enum xl_context context, struct xl_wait *wait)
{
    enum xl_progress progress = XL_SENT;
    bool all_down = true;
    wait->count = 0;
    wait->retry = XL_NEVER;
    wait->down = 0;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++) {
        if (sink->is_callback && (context == XL_IN_HANDLER || role == XL_TAKEOVER))
            continue;
        struct xl_attempt attempt = {
            .role = role, .context = context, .wait_fd = -1, .retry = XL_NEVER};
        if (XL_LIKELY(send_all(sink, &attempt)))
            continue;
        if (attempt.wait_fd >= 0)
            wait->fds[wait->count++] = (struct pollfd){.fd = attempt.wait_fd, .events = POLLOUT};
        wait->retry = XL_MIN(wait->retry, attempt.retry);
        all_down &= attempt.down != 0;
        wait->down = all_down ? attempt.down : 0;
        if (is_waited_for(sink) && !attempt.down)
            progress = XL_STALLED;
        else if (progress == XL_SENT)
            progress = XL_BACKLOG;
    }
    return progress;
}

void xl_sinks_abandon(void)
{
    xl_table.abandoned = true;
    for (struct xl_sink *sink = xl_table.sinks; sink < xl_table_end(); sink++)
        if (!sink->is_callback)
            xl_sink_lose(sink, XL_LOST_STALLED);
}

void xl_sinks_resume(void)
{
    xl_table.abandoned = false;
}

void xl_sinks_set_witness(struct xl_witness new_witness)
{
    witness = new_witness;
}

const struct xl_witness *xl_sinks_witness(void)
{
    return &witness;
}
