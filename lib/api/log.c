/* The log calls that have no shape of their own. Each tries the fast path, if it has one. */
#include <crosslog.h>

#include "api/shapes.h"
#include "buffer/fast.h"
#include "buffer/loggers.h"
#include "log/log.h"
#include "text/format.h"
#include "text/utf8.h"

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

const unsigned char *crosslog_find_gate_v1(struct crosslog_logger *logger)
{
    const unsigned char *const gate = xl_logger_gate(xl_span_of(logger->name));
    /* Release: pairs with the acquire in crosslog_gate_of_(). */
    __atomic_store_n(&logger->gate_, gate, __ATOMIC_RELEASE);
    return gate;
}

/* Rate limits. They order nothing but themselves, so their atomics are relaxed. */

static bool passes_by_time(struct crosslog_limit_v1 *limit, int64_t ms)
{
    const uint64_t now = (uint64_t)xl_monotonic();
    const uint64_t pause = (uint64_t)XL_MIN(XL_MAX(ms, 0), INT64_MAX / XL_MS) * XL_MS;
    uint64_t next = __atomic_load_n(&limit->next, __ATOMIC_RELAXED);
    return pause == 0 ||
           (now >= next && __atomic_compare_exchange_n(&limit->next, &next, now + pause, false,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

int64_t crosslog_pass_v1(struct crosslog_limit_v1 *limit, int kind, int64_t amount)
{
    if (kind == CROSSLOG_LIMIT_ONCE_) {
        const bool passed = __atomic_load_n(&limit->next, __ATOMIC_RELAXED) ||
                            __atomic_exchange_n(&limit->next, 1, __ATOMIC_RELAXED);
        return passed ? -1 : 0;
    }
    const bool passes =
        kind == CROSSLOG_LIMIT_TIME_
            ? passes_by_time(limit, amount)
            : __atomic_fetch_add(&limit->next, 1, __ATOMIC_RELAXED) % (uint64_t)XL_MAX(amount, 1) ==
                  0;
    if (passes)
        return (int64_t)__atomic_exchange_n(&limit->suppressed, 0, __ATOMIC_RELAXED);
    __atomic_fetch_add(&limit->suppressed, 1, __ATOMIC_RELAXED);
    return -1;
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
