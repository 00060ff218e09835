/*
 * A frame is all of a line but its message, the call's fields and the microseconds. So it is the
 * same for every line from one source and one origin within a second, and can be kept.
 *
 *     piece 0 | message | piece 1 | the call's fields | piece 2
 *
 * A pattern may swap the two gaps. This file lays frames out; all of it is signal-safe.
 */
#pragma once

#include "buffer/line.h"
#include "encode/fields.h"
#include "encode/pattern.h"
#include "text/timestamp.h"

struct xl_layout {
    enum xl_format format;
    bool local_time;
    bool color;
    bool journal;
    bool source;
    bool pid;
    const struct xl_pattern *pattern; /* for text */
    struct xl_span fixed;             /* stored fields, with XL_READ_SLACK after them */
};

enum xl_fields_style {
    XL_FIELDS_HIDDEN,
    XL_FIELDS_JSON,
    XL_FIELDS_TEXT,
    XL_FIELDS_TEXT_UNSPACED, /* the first one has no space before it */
};

enum { XL_PIECES = 3 };

struct xl_frame {
    uint32_t ends[XL_PIECES];
    /* Where they go in piece 0. With no time there, it is the piece's end, where they do no harm.
     */
    uint32_t microseconds;
    uint8_t escaping; /* of the message */
    uint8_t fields_style;
    bool fields_first;
    bool time_is_fixed;  /* it is in a later piece, so the frame serves one line only */
    struct xl_keys keys; /* those that a JSON frame uses */
};

XL_HIDDEN extern const struct xl_pattern xl_usual_pattern;
XL_HIDDEN extern const struct xl_pattern xl_raw_pattern;

/* The room for the pieces of this line's frame, or with NULL, of any line's. */
size_t xl_frame_room(const struct xl_layout *layout, const struct xl_line *line);

/* Writes the pieces end to end. `stamp` is the last timestamp made for this layout, or zeroed. */
void xl_frame_lay_out(struct xl_frame *frame, char *pieces, struct xl_timestamp *stamp,
                      const struct xl_layout *layout, const struct xl_line *line);
