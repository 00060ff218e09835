/* The width of text, as std::format estimates it. Signal-safe. */
#pragma once

#include "os/base.h"

/* Shortens `text` to at most `limit` columns, and returns how many it then takes. */
size_t xl_fit_columns(struct xl_span *text, size_t limit);
