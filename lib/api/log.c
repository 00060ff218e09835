/* The log calls that have no shape of their own. Each tries the fast path, then the slow one. */
#include <crosslog.h>

#include "api/shapes.h"
#include "buffer/fast.h"
#include "buffer/loggers.h"
#include "log/submit.h"

static void log_slowly(struct crosslog_site_v1 *handle, const unsigned char *gate,
                       const struct crosslog_field *fields, const char *format, va_list *values)
{
    xl_submit(&(const struct xl_call){
        .gate = gate,
        .level = (enum crosslog_level)handle->level,
        .site = handle,
        .file = handle->file,
        .function = handle->function,
        .line = handle->line,
        .fields = fields,
        .format = format,
        .values = values,
    });
}

void crosslog_log_v1(struct crosslog_site_v1 *site, const unsigned char *gate, const char *format,
                     ...)
{
    va_list values;
    va_list again;
    va_start(values, format);
    va_start(again, format);
    const bool done = xl_fast_log(site, gate, NULL, values, again);
    va_end(again);
    va_end(values);
    if (XL_LIKELY(done))
        return;

    const bool first_use = !xl_site_of(site);
    va_start(values, format);
    log_slowly(site, gate, NULL, format, &values);
    va_end(values);
    /* Release: pairs with the acquire in the macros, after which `state` is there to be read. */
    if (first_use && xl_site_of(site))
        __atomic_store_n(&site->entry, xl_shape_for(xl_site_of(site)), __ATOMIC_RELEASE);
}

void crosslog_log_with_v1(struct crosslog_site_v1 *site, const unsigned char *gate,
                          const struct crosslog_field *fields, const char *format, ...)
{
    va_list values;
    va_list again;
    va_start(values, format);
    va_start(again, format);
    const bool done = xl_fast_log(site, gate, fields, values, again);
    va_end(again);
    va_end(values);
    if (XL_LIKELY(done))
        return;

    va_start(values, format);
    log_slowly(site, gate, fields, format, &values);
    va_end(values);
}

void crosslog_write(enum crosslog_level level, const char *text, size_t length)
{
    struct xl_span span = {text, length};
    if (!text)
        span = length ? XL_SPAN("(null)") : XL_SPAN("");
    if (crosslog_enabled(NULL, level) && !xl_fast_write(level, span))
        xl_submit(
            &(const struct xl_call){.gate = &crosslog_root_gate_v1, .level = level, .text = span});
}

void crosslog_vlog(struct crosslog_logger *logger, enum crosslog_level level, const char *file,
                   int line, const char *function, const char *format, va_list values)
{
    if (!crosslog_enabled(logger, level))
        return;
    va_list copy;
    va_copy(copy, values);
    xl_submit(&(const struct xl_call){
        .gate = crosslog_gate_of_(logger),
        .level = level,
        .file = file,
        .function = function,
        .line = line,
        .format = format,
        .values = &copy,
        .text = XL_SPAN("(null)"),
    });
    va_end(copy);
}

void crosslog_vprintf(enum crosslog_level level, const char *format, va_list values)
{
    crosslog_vlog(NULL, level, NULL, 0, NULL, format, values);
}

void crosslog_printf(enum crosslog_level level, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    crosslog_vprintf(level, format, values);
    va_end(values);
}

void crosslog_emergency(enum crosslog_level level, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    xl_emergency_vprintf(level, format, values);
    va_end(values);
}

const unsigned char *crosslog_find_gate_v1(struct crosslog_logger *logger)
{
    const unsigned char *const gate = xl_logger_gate(xl_span_of(logger->name));
    /* Release: pairs with the acquire in crosslog_gate_of_(). */
    __atomic_store_n(&logger->gate_, gate, __ATOMIC_RELEASE);
    return gate;
}
