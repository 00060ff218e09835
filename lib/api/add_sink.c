#include "api/add_sink.h"

#include <errno.h>
#include <stdlib.h>

#include "api/control.h"
#include "buffer/loggers.h"
#include "buffer/thread.h"
#include "drain/drain.h"
#include "drain/flush.h"
#include "log/emergency.h"
#include "log/lifetime.h"
#include "os/error.h"
#include "os/sys.h"

struct added_sink {
    struct xl_sink_settings settings;
    struct xl_callback callback;
};

static struct added_sink *added[XL_SINKS];
static size_t added_count;

static void run_callback(void *context, enum crosslog_level level, const char *line, size_t length)
{
    const struct xl_callback *const callback = context;
    xl_in_callback = true;
    callback->function(callback->context, level, line, length);
    xl_in_callback = false;
}

static int open_sink(struct added_sink *sink)
{
    const struct xl_callback callback = {sink->callback.function ? run_callback : NULL,
                                         &sink->callback};
    return xl_sinks_add(&sink->settings, &xl_active_settings, callback);
}

int xl_added_sinks_open(void)
{
    int error = 0;
    for (size_t i = 0; !error && i < added_count; i++)
        error = open_sink(added[i]);
    return error;
}

void xl_added_sinks_admit(void)
{
    for (size_t i = 0; i < added_count; i++)
        if (added[i]->settings.level != XL_LEVEL_INHERIT)
            xl_loggers_admit((enum crosslog_level)added[i]->settings.level);
    xl_invalidate_fast_path();
}

void xl_added_sinks_forget(void)
{
    while (added_count > 0)
        free(added[--added_count]);
}

static int add_to_open_log(struct added_sink *sink)
{
    /* So that the new sink starts with the lines that come after it. */
    xl_flush(XL_HANDED_OVER, xl_after(XL_PATIENCE));
    xl_drain_enter(XL_NEVER);
    const int error = open_sink(sink);
    xl_drain_leave(XL_IN_CALLER);
    return error;
}

struct request {
    const char *settings;
    struct xl_callback callback;
};

static int add(const void *argument)
{
    const struct request *const request = argument;
    if (added_count == XL_SINKS)
        return xl_fail(-ENOSPC, "A log has at most %d sinks.", XL_SINKS);
    struct added_sink *const sink = XL_ALLOC(calloc(1, sizeof *sink));
    if (!sink)
        return xl_fail(-ENOMEM, "There is no memory for another sink.");

    sink->callback = request->callback;
    int error = xl_sink_settings_parse(&sink->settings, request->settings);
    if (!error && xl_log.store)
        error = add_to_open_log(sink);
    if (error) {
        free(sink);
        return error;
    }
    added[added_count++] = sink;
    if (xl_log.store)
        xl_added_sinks_admit();
    return 0;
}

int crosslog_add_sink(const char *settings)
{
    return xl_run_in_control(add, &(const struct request){.settings = settings});
}

int crosslog_add_callback(const char *settings, crosslog_callback *callback, void *context)
{
    if (!callback)
        return xl_fail(-EINVAL, "A callback sink needs a function.");
    return xl_run_in_control(add, &(const struct request){settings, {callback, context}});
}

void crosslog_reopen(void)
{
    xl_sinks_reopen();
}
