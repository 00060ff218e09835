/*
 * Renders one printf conversion, with any flags, to the bytes that glibc gives in the C locale.
 * The spec has no stars left. Time depends on the room, never on the width. Signal-safe.
 */
#pragma once

#include <wchar.h>

#include "text/spec.h"

/* Keeps what fits in `room`, and counts it all in `size`. */
struct xl_output {
    char *data;
    size_t room;
    size_t size;
};

void xl_write(struct xl_output *output, struct xl_span text);

/* For d, i, o, u, x, X, p and c. Bits beyond those of the spec are ignored. */
void xl_convert_integer(struct xl_output *output, const struct xl_spec *spec, uint64_t value);

/* For e, f and g, in either case. */
void xl_convert_double(struct xl_output *output, const struct xl_spec *spec, double value);

/* `text.data` is NULL for a null string. */
void xl_convert_string(struct xl_output *output, const struct xl_spec *spec, struct xl_span text);

/* Gives UTF-8, where the C locale would fail on all but ASCII. */
void xl_convert_wide_string(struct xl_output *output, const struct xl_spec *spec,
                            const wchar_t *text);
