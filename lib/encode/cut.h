/*
 * Shortens a line that is escaped already, for a collector that takes no more than `limit` bytes.
 * Each cut leaves XL_CUT_MARK, and falls between two characters or escapes.
 *
 * Lines are without their newlines, and a limit is at least XL_LEAST_CUT. Each function writes to
 * `out`, which may be where the line is, and returns the end. All of it is signal-safe.
 */
#pragma once

#include "os/base.h"

enum { XL_LEAST_CUT = 128 };

/* Cuts the message, which lies within the line, and the line's end only if that is not enough. */
char *xl_cut_text(char *out, struct xl_span line, struct xl_span message, size_t limit);

/*
 * For a line of which nothing is known but its bytes. If it is JSON as the encoder writes it, it
 * stays so: the longest strings are cut, and then the last members go. Any other loses its end.
 */
char *xl_cut_line(char *out, struct xl_span line, size_t limit);
