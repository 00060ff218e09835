/* The log as callers see it. Whoever changes a member goes on to call xl_invalidate_fast_path(). */
#pragma once

#include "buffer/store.h"
#include "os/deadlines.h"
#include "os/lock.h"
#include "settings/settings.h"

/* How long a drain that must end waits for a sink that takes nothing. */
#define XL_PATIENCE (2 * XL_SECOND)

struct xl_log {
    /*
     * NULL while the log is closed. A caller reads it after setting `busy` or claiming a slot;
     * close clears it before looking at those. Both sides are sequentially consistent.
     */
    struct xl_store *_Atomic store;
    _Atomic(enum xl_mode) mode; /* never XL_MODE_AUTO while open */
    _Atomic bool drop;
    _Atomic size_t max_line;
    _Atomic int64_t interval;

    struct xl_lock control; /* for open, close, fork and exit */
};

extern XL_HIDDEN struct xl_log xl_log;
