/*
 * A line as an entry of journald's native protocol. A field is NAME=value and a newline; or, if the
 * value has a newline, the name, a newline, a 64-bit size, the value and a newline. MESSAGE is
 * always first. All of it is signal-safe.
 */
#pragma once

#include "encode/encoder.h"
#include "sink/collector/syslog_header.h"

struct xl_entry_settings {
    struct xl_syslog_header header; /* for the facility and the identifier */
    size_t max_message;
};

/* journald drops an entry of more than 1,024 fields, and some are ours. */
enum { XL_ENTRY_FIELDS = 1000 };

/* What an entry needs beyond xl_encoder_room(), which covers the message and the strings. */
enum { XL_ENTRY_ROOM = 1024 * 160 };

/* Returns the end. */
char *xl_entry_put(char *out, const struct xl_entry_settings *settings,
                   const struct xl_encoder *encoder, const struct xl_line *line);

/* The rest takes any bytes, such as those of a backlog file. */

/* Rewrites an entry, in place, as its message and then " NAME=value" for each field, unescaped. */
struct xl_span xl_entry_to_text(char *entry, size_t size);

/* Copies an entry, with its message cut and its last fields left out if it exceeds the room. */
char *xl_entry_copy(char *out, const struct xl_entry_settings *settings, struct xl_span entry,
                    size_t room);
