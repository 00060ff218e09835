/* The log calls. Each tries the fast path, and leaves the rest to xl_submit(). */
#include <crosslog.h>

#include "api/shapes.h"
#include "buffer/fast.h"
#include "log/log.h"
#include "text/format.h"
#include "text/utf8.h"

static XL_NOINLINE void log_from_site(struct crosslog_site_v2 *handle,
                                      const struct crosslog_gate_v2 *gate,
                                      const struct crosslog_field *fields, const char *format,
                                      va_list *values, uint64_t now)
{
    const enum crosslog_level level = (enum crosslog_level)handle->level;
    const struct xl_site *const site = xl_fast_is_open(level) ? xl_site_of(handle, gate) : NULL;
    if (XL_LIKELY(site && xl_fast_log(site, fields, values, now)))
        return;
    xl_submit(&(const struct xl_call){
        .gate = gate,
        .level = level,
        .site = handle,
        /* In C++, other threads may still be storing the same values there. */
        .file = __atomic_load_n(&handle->file, __ATOMIC_RELAXED),
        .function = __atomic_load_n(&handle->function, __ATOMIC_RELAXED),
        .line = handle->line,
        .fields = fields,
        .format = format,
        .values = values,
    });
    if (!fields)
        xl_shape_choose(handle, gate);
}

/* In these three, the first list goes to no other function, so the compiler can see through it. */

XL_HOT void crosslog_log_v2(struct crosslog_site_v2 *site, const struct crosslog_gate_v2 *gate,
                            const char *format, ...)
{
    const uint64_t now = xl_fast_now();
    va_list values;
    va_start(values, format);
    const bool done = xl_fast_log_by_handle(site, gate, NULL, &values, now);
    va_end(values);
    if (XL_LIKELY(done))
        return;
    va_list again;
    va_start(again, format);
    log_from_site(site, gate, NULL, format, &again, now);
    va_end(again);
}

XL_HOT void crosslog_log_with_v2(struct crosslog_site_v2 *site, const struct crosslog_gate_v2 *gate,
                                 const struct crosslog_field *fields, const char *format, ...)
{
    const uint64_t now = xl_fast_now();
    va_list values;
    va_start(values, format);
    const bool done = xl_fast_log_by_handle(site, gate, fields, &values, now);
    va_end(values);
    if (XL_LIKELY(done))
        return;
    va_list again;
    va_start(again, format);
    log_from_site(site, gate, fields, format, &again, now);
    va_end(again);
}

XL_HOT void xl_shape_fall_back(struct crosslog_site_v2 *site, const struct crosslog_gate_v2 *gate,
                               uint64_t cycles, ...)
{
    const uint64_t now = XL_LIKELY(xl_self->clock == XL_BY_CYCLES) ? cycles : xl_fast_now();
    va_list values;
    va_start(values, cycles);
    const bool done = xl_fast_log_by_handle(site, gate, NULL, &values, now);
    va_end(values);
    if (XL_LIKELY(done))
        return;
    va_list again;
    va_start(again, cycles);
    log_from_site(site, gate, NULL, xl_site_of(site, site->gate)->key.format.data, &again, now);
    va_end(again);
}

void crosslog_write(enum crosslog_level level, const char *text, size_t length)
{
    struct xl_span span = {text, length};
    if (!text)
        span = length ? XL_SPAN("(null)") : XL_SPAN("");
    if (crosslog_enabled(NULL, level) && !xl_fast_write(level, span))
        xl_submit(
            &(const struct xl_call){.gate = &crosslog_root_gate_v2, .level = level, .text = span});
}

XL_INLINE void log_format(struct crosslog_logger *logger, enum crosslog_level level,
                          const char *file, int line, const char *function, const char *format,
                          va_list *values)
{
    if (!crosslog_enabled(logger, level))
        return;
    const struct crosslog_gate_v2 *const gate = crosslog_gate_of_(logger);
    if (XL_LIKELY(format && xl_fast_is_open(level))) {
        const uint64_t now = xl_fast_now();
        const struct xl_site *const site =
            xl_site_for_format(gate, level, file, line, function, format);
        if (XL_LIKELY(site && xl_fast_log(site, NULL, values, now)))
            return;
    }
    xl_submit(&(const struct xl_call){
        .gate = gate,
        .level = level,
        .file = file,
        .function = function,
        .line = line,
        .format = format,
        .values = values,
        .text = XL_SPAN("(null)"),
    });
}

void crosslog_vlog(struct crosslog_logger *logger, enum crosslog_level level, const char *file,
                   int line, const char *function, const char *format, va_list values)
{
    va_list copy;
    va_copy(copy, values);
    log_format(logger, level, file, line, function, format, &copy);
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
    log_format(NULL, level, NULL, 0, NULL, format, &values);
    va_end(values);
}

const struct crosslog_gate_v2 *crosslog_find_gate_v2(struct crosslog_logger *logger)
{
    const struct crosslog_gate_v2 *const gate = xl_logger_gate(xl_span_of(logger->name));
    /* Release: pairs with the acquire in crosslog_gate_of_(). */
    __atomic_store_n(&logger->gate_, gate, __ATOMIC_RELEASE);
    return gate;
}

enum { ROW_BYTES = 16, LONGEST_LABEL = 256 };

/* label 00000010  68 65 6c 6c 6f 0a                                |hello.| */
static struct xl_span format_row(char *out, size_t room, struct xl_span label, size_t offset,
                                 const unsigned char *bytes, size_t count)
{
    char hex[3 * ROW_BYTES];
    char ascii[ROW_BYTES];
    for (size_t i = 0; i < count; i++) {
        xl_format(hex + 3 * i, 3, "%02x ", bytes[i]);
        ascii[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
    }
    return xl_format(out, room, "%.*s%s%08zx  %-*.*s |%.*s|", (int)label.size, label.data,
                     label.size ? " " : "", offset, (int)sizeof hex, (int)(3 * count), hex,
                     (int)count, ascii);
}

void crosslog_hexdump(struct crosslog_logger *logger, enum crosslog_level level, const char *label,
                      const void *data, size_t size)
{
    if (!crosslog_enabled(logger, level))
        return;
    struct xl_span name = xl_span_of(label);
    name.size = xl_utf8_cut(name, LONGEST_LABEL);
    const size_t total = data ? size : 0;
    const unsigned char *const bytes = data ? data : "";

    /* An empty buffer still gets its row. */
    size_t offset = 0;
    do {
        char row[LONGEST_LABEL + 128];
        const size_t count = XL_MIN(total - offset, (size_t)ROW_BYTES);
        xl_submit(&(const struct xl_call){
            .gate = crosslog_gate_of_(logger),
            .level = level,
            .text = format_row(row, sizeof row, name, offset, bytes + offset, count),
        });
        offset += count;
    } while (offset < total);
}
