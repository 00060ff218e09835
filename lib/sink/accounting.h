/*
 * What became of a sink's lines. Each sealed line ends up either written or lost, and each loss
 * needs a notice in the sink itself. It counts as reported when the notice has been written, not
 * when it is put, so a notice that is itself lost is made again with the new total.
 */
#pragma once

#include "sink/sink.h"

/* The run, which starts at the sent mark, has been written. */
void xl_sink_sent(struct xl_sink *sink, struct xl_run run);

/* Gives up on everything that is pending. */
void xl_sink_lose(struct xl_sink *sink, enum xl_counter cause);

/* Adds lines that are counted already to what the next notice will say. */
void xl_sink_add_unreported(struct xl_sink *sink, enum xl_counter cause, uint64_t count);

/* Puts a warning of the library's own, if there is room. XL_READ_SLACK bytes follow the text. */
void xl_sink_put_notice(const struct xl_sink *sink, struct xl_buffer *buffer, struct xl_span text);

/* Puts the loss notices that are due, stamped with `wall`. False if there were none. */
bool xl_sink_put_losses(struct xl_sink *sink, struct xl_buffer *buffer, int64_t wall);

/* Forgets the losses, which are the parent's to report. */
void xl_sink_forget_losses(struct xl_sink *sink);

/*
 * Counts a failure to do `action`, a literal such as "write to". Keeps it for the next flush,
 * and says so on stderr at most once a minute.
 */
void xl_sink_failed(struct xl_sink *sink, const char *action, int error);

/* Encodes a line at the tail of a buffer that has room, and returns its end. */
XL_INLINE char *xl_sink_encode(const struct xl_sink *sink, const struct xl_buffer *buffer,
                               const struct xl_line *line)
{
    if (XL_UNLIKELY(sink->kind->encode))
        return sink->kind->encode(sink, buffer->encoder, line, xl_buffer_tail(buffer));
    return xl_encode(buffer->encoder, line, xl_buffer_tail(buffer));
}
