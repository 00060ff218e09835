/* Lines whose text is finished, to and from the payload of a TEXT record. Signal-safe. */
#pragma once

#include "buffer/format_v1.h"
#include "buffer/line.h"

/* The strings may be NULL. A long path keeps its end. */
struct xl_source xl_source_of(const unsigned char *gate, enum crosslog_level level,
                              const char *file, int line, const char *function);

/* A payload, as pieces to be copied in order. */
enum { XL_MESSAGE_PIECES = 6 };
struct xl_payload {
    struct xl_text_header header;
    struct xl_span pieces[XL_MESSAGE_PIECES];
    size_t size;
};

/* The pieces point into `payload` itself, and at what `line` points at. */
void xl_message_pack(struct xl_payload *payload, const struct xl_line *line);

/* Fills `source`, and all of `line` that a payload holds. False if the sizes do not add up. */
bool xl_message_unpack(struct xl_span payload, struct xl_source *source, struct xl_line *line);

/* Makes `text` the line's body, cut to `limit` bytes if it is longer. */
void xl_message_set_text(struct xl_line *line, struct xl_span text, size_t limit);
