#pragma once

#include "buffer/line.h"

/* While the log is closed: stamps a line of finished text, and writes it to stderr. Signal-safe. */
void xl_write_direct(struct xl_line *line, int64_t deadline);
