/* An encoder on its own, with a line that a test can alter. */
#pragma once

#include <jansson.h>

#include "buffer/fields.h"
#include "encode/encoder.h"

#define RIG_TIME "2026-12-25T04:07:59.782456Z"

struct rig {
    struct xl_encoder *encoder;
    struct xl_source source;
    struct xl_origin origin;
    struct xl_line line;
    char *out; /* exactly the room that the encoder asks for */
};

/* The line starts as the INFO "hello" of thread worker-3, logger net, at RIG_TIME. */
struct rig *open_rig_for(const char *settings, struct xl_destination destination);
struct rig *open_rig(const char *settings);

/* Checks that the result is one line within the room. Gives it without its newline. */
const char *encode(struct rig *rig);

/* Refuses duplicate keys too. The caller owns the result. */
json_t *parse_json(const char *line);

/* STORED(crosslog_int("port", 443), ...) gives the fields in their stored form. */
#define STORED(...) stored((const struct crosslog_field[]){__VA_ARGS__, crosslog_end_()})
struct xl_span stored(const struct crosslog_field *list);
