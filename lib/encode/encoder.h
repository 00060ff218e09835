/* Turns lines into bytes: text by a pattern, JSON, or raw. Only open allocates. */
#pragma once

#include "buffer/line.h"
#include "settings/settings.h"

/* What the sink found out about its destination. */
struct xl_destination {
    bool terminal; /* with color=auto, colour unless NO_COLOR is set */
    bool journal;  /* lead each line with the <N> priority that journald reads, and cap it */
};

/* It caches, so it serves one drain at a time. */
struct xl_encoder;

/* Copies what it needs. 0, or a negative errno with a message, as for a bad pattern. */
int xl_encoder_open(struct xl_encoder **encoder, const struct xl_sink_settings *sink,
                    const struct xl_settings *settings, struct xl_destination destination);
void xl_encoder_close(struct xl_encoder *encoder);

/* The room that xl_encode() needs, whatever the line. */
size_t xl_encoder_room(const struct xl_encoder *encoder);

/*
 * Appends one line, whose only newline is its last byte, and returns its end. Signal-safe, in
 * under 3 KB of stack. A message is cut at max_line bytes, counted before escaping.
 */
char *xl_encode(struct xl_encoder *encoder, const struct xl_line *line, char *out);

/* The same in at most `limit` bytes and the newline, cut as cut.h says. */
char *xl_encode_within(struct xl_encoder *encoder, const struct xl_line *line, char *out,
                       size_t limit);

/* Copies a line that an earlier run encoded, cut to `room` and to what the destination takes. */
char *xl_encoder_load(const struct xl_encoder *encoder, struct xl_span line, char *out,
                      size_t room);

/* Those of `field.KEY=`, in their stored form. */
struct xl_span xl_fixed_fields(const struct xl_encoder *encoder);

/* Makes the message that xl_encode() would escape, in xl_message_room() bytes. Signal-safe. */
size_t xl_message_room(size_t max_line);
struct xl_span xl_message_of(const struct xl_encoder *encoder, const struct xl_line *line,
                             char *out, bool *cut);

/* An index of lines has the end of each, above a tag of this many bits that starts as its level. */
enum { XL_TAG_BITS = 4 };

struct xl_encoded {
    const char *start; /* ends count from here */
    char *out;
    const char *full; /* no line starts from here on */
    uint32_t *index;
    size_t most;
    int below_level;
};

/*
 * xl_encode() for records, with no call for each. It stops at the first that `lines` rules out,
 * whose frame is not in the cache, or that is too long for the destination.
 */
void xl_encode_records(struct xl_encoder *encoder, struct xl_records *records,
                       struct xl_encoded *lines);

/* Forgets what was cached, which a drain that never finished may have left half made. */
void xl_encoder_reset(struct xl_encoder *encoder);

/* The usual text layout with no encoder, for finished text while the log is closed. Signal-safe. */
size_t xl_encode_plain_room(const struct xl_line *line);
char *xl_encode_plain(const struct xl_line *line, char *out);

/* For syslog and journald: the severity that the call gave, or else its level's. */
int xl_severity(const struct xl_source *source);
