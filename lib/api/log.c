/* The log calls that have no shape of their own. Each tries the fast path, then the slow one. */
#include <crosslog.h>

#include "api/shapes.h"
#include "buffer/capture.h"
#include "drain/log.h"
#include "log/fast.h"
#include "log/submit.h"

/* Acquire: pairs with the release in xl_site_find(). */
XL_INLINE const struct xl_site *site_of(struct crosslog_site_v1 *handle)
{
    return __atomic_load_n(&handle->state, __ATOMIC_ACQUIRE);
}

/* The size is not known until the end, so near the end of a page this goes by way of the stack. */
static XL_NOINLINE bool capture_for_next_page(struct xl_fast fast, const struct xl_site *site,
                                              const struct crosslog_field *fields, va_list values)
{
    char copy[XL_FRESH_ROOM];
    const char *const end = xl_capture(copy, copy + sizeof copy, site, fields, values);
    if (!end || !xl_fast_reserve(&fast, (size_t)(end - copy))) {
        xl_fast_end(&fast);
        return false;
    }
    char *const payload = xl_fast_payload(&fast);
    xl_fast_publish(&fast, site->number, payload, xl_copy(payload, copy, (size_t)(end - copy)));
    return true;
}

/* Consumes both lists, which hold the same values. */
XL_INLINE bool log_fast(struct crosslog_site_v1 *handle, const unsigned char *gate,
                        const struct crosslog_field *fields, va_list values, va_list again)
{
    const struct xl_site *const site = site_of(handle);
    struct xl_fast fast;
    if (XL_UNLIKELY(!site || site->fast_gate != gate || !xl_fast_begin(&fast, xl_cycles())))
        return false;
    if (XL_LIKELY(xl_fast_fits(&fast, 0))) {
        char *const payload = xl_fast_payload(&fast);
        char *const end = xl_capture(payload, xl_writer_limit(fast.writer), site, fields, values);
        if (XL_LIKELY(end)) {
            xl_fast_publish(&fast, site->number, payload, end);
            return true;
        }
    }
    return capture_for_next_page(fast, site, fields, again);
}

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
    const bool done = log_fast(site, gate, NULL, values, again);
    va_end(again);
    va_end(values);
    if (XL_LIKELY(done))
        return;

    const bool first_use = !site_of(site);
    va_start(values, format);
    log_slowly(site, gate, NULL, format, &values);
    va_end(values);
    /* Release: pairs with the acquire in the macros, after which `state` is there to be read. */
    if (first_use && site_of(site))
        __atomic_store_n(&site->entry, xl_shape_for(site_of(site)), __ATOMIC_RELEASE);
}

void crosslog_log_with_v1(struct crosslog_site_v1 *site, const unsigned char *gate,
                          const struct crosslog_field *fields, const char *format, ...)
{
    va_list values;
    va_list again;
    va_start(values, format);
    va_start(again, format);
    const bool done = log_fast(site, gate, fields, values, again);
    va_end(again);
    va_end(values);
    if (XL_LIKELY(done))
        return;

    va_start(values, format);
    log_slowly(site, gate, fields, format, &values);
    va_end(values);
}

static bool write_fast(enum crosslog_level level, struct xl_span text)
{
    const struct xl_text_header header = {.level = (uint8_t)level};
    struct xl_fast fast;
    if (level >= CROSSLOG_LEVEL_ERROR || !xl_fast_begin(&fast, xl_cycles()))
        return false;
    if (text.size > xl_log.max_line || !xl_fast_reserve(&fast, sizeof header + text.size)) {
        xl_fast_end(&fast);
        return false;
    }
    char *const payload = xl_fast_payload(&fast);
    char *const end = xl_copy(xl_copy(payload, &header, sizeof header), text.data, text.size);
    xl_fast_publish(&fast, XL_RECORD_TEXT, payload, end);
    return true;
}

void crosslog_write(enum crosslog_level level, const char *text, size_t length)
{
    struct xl_span span = {text, length};
    if (!text)
        span = length ? XL_SPAN("(null)") : XL_SPAN("");
    if (crosslog_enabled(NULL, level) && !write_fast(level, span))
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
