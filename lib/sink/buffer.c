#include "sink/buffer.h"

#include <errno.h>
#include <string.h>

#include "os/memory.h"
#include "os/signals.h"
#include "os/sys.h"

static uint64_t pack(struct xl_mark mark)
{
    return (uint64_t)mark.lines << 32 | mark.bytes;
}

/* Acquire: pairs with store(), so that the lines before `sealed` are there to be read. */
static struct xl_mark load(const _Atomic uint64_t *mark)
{
    const uint64_t word = atomic_load_explicit(mark, memory_order_acquire);
    return (struct xl_mark){(uint32_t)word, (uint32_t)(word >> 32)};
}

static void store(_Atomic uint64_t *mark, struct xl_mark value)
{
    atomic_store_explicit(mark, pack(value), memory_order_release);
}

static void start_batch(struct xl_buffer *buffer)
{
    buffer->full_at = buffer->end.bytes + XL_BATCH_SIZE;
    buffer->taken = buffer->refused = buffer->duplicates = 0;
}

int xl_buffer_map(struct xl_buffer *buffer, size_t room)
{
    /* A line can be a lone newline, so there may be a tag for every byte. */
    buffer->mapped = XL_BUFFER_SIZE + room + XL_BUFFER_SIZE;
    buffer->data = xl_map(buffer->mapped);
    if (!buffer->data)
        return -ENOMEM;
    buffer->tags = (uint8_t *)buffer->data + XL_BUFFER_SIZE + room;
    xl_buffer_clear(buffer);
    return 0;
}

void xl_buffer_unmap(struct xl_buffer *buffer)
{
    xl_unmap(buffer->data, buffer->mapped);
}

void xl_buffer_note_time(struct xl_buffer *buffer, int64_t wall)
{
    if (wall / XL_MINUTE == buffer->turn.after / XL_MINUTE)
        return;
    buffer->turn = (struct xl_minute_change){buffer->end.bytes, buffer->turn.after, wall};
    buffer->full_at = buffer->end.bytes;
}

void xl_buffer_seal(struct xl_buffer *buffer)
{
    store(&buffer->sealed, buffer->end);
    start_batch(buffer);
}

void xl_buffer_discard(struct xl_buffer *buffer)
{
    buffer->end = load(&buffer->sealed);
    for (size_t cause = 0; cause < XL_CAUSES; cause++)
        if (buffer->notices[cause].line >= buffer->end.lines)
            buffer->notices[cause].total = 0;
    buffer->turn = (struct xl_minute_change){0};
    xl_encoder_reset(buffer->encoder);
    start_batch(buffer);
}

void xl_buffer_clear(struct xl_buffer *buffer)
{
    store(&buffer->sealed, (struct xl_mark){0});
    store(&buffer->sent, (struct xl_mark){0});
    atomic_store(&buffer->borrowed, false);
    xl_buffer_discard(buffer);
}

static struct xl_mark minus(struct xl_mark mark, struct xl_mark gone)
{
    return (struct xl_mark){mark.bytes - gone.bytes, mark.lines - gone.lines};
}

/* `sealed` moves first, so that nothing that has gone ever looks pending. */
static void shift_marks(struct xl_buffer *buffer, struct xl_mark gone)
{
    store(&buffer->sealed, minus(load(&buffer->sealed), gone));
    store(&buffer->sent, (struct xl_mark){0});
    buffer->end = minus(buffer->end, gone);
    buffer->full_at -= gone.bytes;
    buffer->turn.bytes -= XL_MIN(buffer->turn.bytes, gone.bytes);
    for (size_t cause = 0; cause < XL_CAUSES; cause++)
        buffer->notices[cause].line -= gone.lines;
}

void xl_buffer_compact(struct xl_buffer *buffer)
{
    const struct xl_mark gone = load(&buffer->sent);
    if (gone.bytes == 0 || atomic_load(&buffer->borrowed))
        return;
    const struct xl_mark left = minus(buffer->end, gone);
    if (left.bytes == 0) {
        shift_marks(buffer, gone);
    } else if (gone.bytes >= XL_BATCH_SIZE && !xl_buffer_has_room(buffer)) {
        /* A handler must not find the lines half moved. */
        sigset_t mask;
        xl_signals_block(&mask);
        memmove(buffer->data, buffer->data + gone.bytes, left.bytes);
        memmove(buffer->tags, buffer->tags + gone.lines, left.lines);
        shift_marks(buffer, gone);
        xl_signals_restore(&mask);
    }
}

struct xl_run xl_buffer_pending(struct xl_buffer *buffer)
{
    struct xl_run run = {.buffer = buffer, .from = load(&buffer->sent)};
    run.to = load(&buffer->sealed);
    if (xl_run_is_empty(run))
        run.to = run.from;
    return run;
}

struct xl_run xl_run_prefix(struct xl_run run, size_t size)
{
    const struct xl_span text = xl_run_text(run);
    if (size >= text.size)
        return run;
    run.to = (struct xl_mark){run.from.bytes + (uint32_t)size, run.from.lines};
    const char *const end = text.data + size;
    for (const char *at = text.data; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        run.to.lines++;
    return run;
}

struct xl_run xl_run_lines(struct xl_run run, size_t limit)
{
    const struct xl_span text = xl_run_text(run);
    if (limit >= text.size)
        return run;
    const char *newline = memrchr(text.data, '\n', limit);
    if (!newline)
        newline = memchr(text.data + limit, '\n', text.size - limit);
    return newline ? xl_run_prefix(run, (size_t)(newline + 1 - text.data)) : run;
}

struct xl_run xl_run_minute(struct xl_run run, int64_t *wall)
{
    const struct xl_minute_change turn = run.buffer->turn;
    const bool before = run.from.bytes < turn.bytes;
    *wall = before ? turn.before : turn.after;
    return before ? xl_run_prefix(run, turn.bytes - run.from.bytes) : run;
}

uint32_t xl_run_count(struct xl_run run)
{
    uint32_t count = 0;
    for (uint32_t line = run.from.lines; line < run.to.lines; line++)
        count += !(run.buffer->tags[line] & XL_TAG_NOTICE);
    return count;
}

bool xl_run_reaches(struct xl_run run, int level)
{
    for (uint32_t line = run.from.lines; line < run.to.lines; line++)
        if ((run.buffer->tags[line] & XL_TAG_LEVEL) >= level)
            return true;
    return false;
}

bool xl_run_pass(struct xl_run run)
{
    uint64_t expected = pack(run.from);
    return atomic_compare_exchange_strong(&run.buffer->sent, &expected, pack(run.to));
}
