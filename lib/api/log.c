/* What the macros call. Each entry tries the fast path, and leaves the rest to xl_submit(). */
#include <crosslog.h>

#include "api/shapes.h"
#include "buffer/fast.h"
#include "buffer/registry.h"
#include "log/log.h"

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
        .traits = xl_traits_of(level, handle->line, fields),
        .site = handle,
        /* In C++, other threads may still be storing the same values there. */
        .file = __atomic_load_n(&handle->file, __ATOMIC_RELAXED),
        .function = __atomic_load_n(&handle->function, __ATOMIC_RELAXED),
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

void crosslog_place_v2(struct crosslog_site_v2 *site, int level, const char *file, int line,
                       const char *function)
{
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    if (!__atomic_load_n(&site->entry, __ATOMIC_RELAXED)) {
        site->file = file;
        site->function = function;
        site->line = line;
        site->level = level;
        /* Release: pairs with the acquire in crosslog_site_at_(). */
        __atomic_store_n(&site->entry, crosslog_log_v2, __ATOMIC_RELEASE);
    }
    xl_registry_unlock(&held);
}

const struct crosslog_gate_v2 *crosslog_find_gate_v2(struct crosslog_logger *logger)
{
    const struct crosslog_gate_v2 *const gate = xl_logger_gate(xl_span_of(logger->name));
    /* Release: pairs with the acquire in crosslog_gate_of_(). */
    __atomic_store_n(&logger->gate_, gate, __ATOMIC_RELEASE);
    return gate;
}
