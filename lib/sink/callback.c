/* The sink that hands each line to a function of the host's. */
#include <errno.h>
#include <stdlib.h>

#include "buffer/thread.h"
#include "os/host.h"
#include "sink/sink.h"

static int send_lines(struct xl_sink *sink, struct xl_attempt *attempt)
{
    const struct xl_callback *const callback = sink->state;
    for (struct xl_run run; !xl_run_is_empty(run = xl_buffer_pending(attempt->buffer));) {
        run = xl_run_first(run);
        const struct xl_span line = xl_run_text(run);
        const unsigned level = run.buffer->index[run.from.lines] & XL_TAG_LEVEL;
        /* First, so that a callback that exits or forks does not get its line again. */
        xl_sink_sent(sink, run);
        xl_count(XL_BYTES, line.size);

        const unsigned context = xl_context_enter(XL_IN_CALLBACK);
        const unsigned depth = xl_tsan_callback_begin();
        XL_ASSERT(!(context & (XL_IN_HANDLER | XL_IN_CALLBACK)));
        callback->function(callback->context, (enum crosslog_level)level, line.data, line.size);
        xl_tsan_callback_end(depth);
        xl_context_set(context);
    }
    return 0;
}

static void close_callback(struct xl_sink *sink)
{
    free(sink->state);
}

int xl_callback_open(struct xl_sink *sink, struct xl_callback callback)
{
    static const struct xl_sink_kind kind = {.send = send_lines, .close = close_callback};
    struct xl_callback *const copy = XL_ALLOC(malloc(sizeof *copy));
    if (!copy)
        return xl_fail(-ENOMEM, "There is no memory for a callback sink.");
    *copy = callback;
    sink->kind = &kind;
    sink->state = copy;

    xl_sink_name(sink, "a callback");
    return 0;
}
