/*
 * multiline=split. Each line of a message becomes a line of the sink's, with its own prefix and its
 * own place in the counts. All but the first start with a marker, and no first line can.
 */
#include "sink/sink.h"

#include "text/scan.h"

#define MARKER "| "
#define ESCAPED_BAR "\\x7c"

/* The message starts far enough into its room for either of those to go before it. */
enum { LEAD = sizeof ESCAPED_BAR };

size_t xl_split_room(size_t max_line)
{
    return LEAD + xl_message_room(max_line) + XL_READ_SLACK;
}

static char *put_before(char *text, struct xl_span lead)
{
    xl_put(text - lead.size, lead);
    return text - lead.size;
}

void xl_sink_put_split(const struct xl_sink *sink, struct xl_buffer *buffer,
                       const struct xl_line *line)
{
    struct xl_source source = *line->source;
    struct xl_line part = *line;
    source.plan = NULL;
    part.source = &source;
    bool cut;
    char *at = buffer->message + LEAD;
    char *const end = at + xl_message_of(buffer->encoder, line, at, &cut).size;
    if (end > at && at[0] == MARKER[0] && (end == at + 1 || (unsigned char)at[1] <= ' '))
        at = put_before(at + 1, XL_SPAN(ESCAPED_BAR));

    const uint32_t first_byte = buffer->end.bytes;
    for (uint32_t count = 1;; count++) {
        /* Past the limits, the rest goes on one line, with its newlines escaped. */
        const bool may_split =
            count < XL_SPLIT_LINES && buffer->end.bytes - first_byte < XL_SPLIT_SIZE;
        char *const newline = may_split ? memchr(at, '\n', (size_t)(end - at)) : NULL;
        part.body =
            xl_span_between(at, newline ? newline - (newline > at && newline[-1] == '\r') : end);
        if (!newline && !cut && end > at && end[-1] == '\r')
            part.body.size--;
        part.cut = cut && !newline;
        xl_buffer_add(buffer, xl_sink_encode(sink, buffer, &part), source.level);
        if (!newline)
            return;
        buffer->taken++;
        part.fields.size = 0;
        at = put_before(newline + 1, XL_SPAN(MARKER));
    }
}
