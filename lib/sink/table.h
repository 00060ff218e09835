/* The sinks that are open, for table.c, which opens them, and batch.c, which feeds them. */
#pragma once

#include "sink/sink.h"

struct xl_table {
    /* Stored after the sink that it takes in, for a handler that interrupts xl_sinks_add(). */
    _Atomic unsigned count;
    enum xl_overflow overflow;
    _Atomic bool abandoned;
    uint64_t lines_put[2]; /* by role, since the last seal */
    struct xl_sink sinks[XL_SINKS];
};

extern XL_HIDDEN struct xl_table xl_table;

static inline struct xl_sink *xl_table_end(void)
{
    return xl_table.sinks + xl_table.count;
}
