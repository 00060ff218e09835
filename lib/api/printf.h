/* A line whose format is known only at run time, for the calls that have passed their gate. */
#pragma once

#include "buffer/fast.h"
#include "log/log.h"

/* `fields` is NULL unless the traits have them. It leaves `values` as it is. */
XL_INLINE void xl_log_format(const struct crosslog_gate_v2 *gate, struct xl_traits traits,
                             const char *file, const char *function,
                             const struct crosslog_field *fields, const char *format,
                             va_list *values)
{
    if (XL_LIKELY(format && xl_fast_is_open((enum crosslog_level)traits.level))) {
        const uint64_t now = xl_fast_now();
        const struct xl_site *const site = xl_site_for_format(gate, traits, file, function, format);
        if (XL_LIKELY(site && xl_fast_log(site, fields, values, now)))
            return;
    }
    xl_submit(&(const struct xl_call){
        .gate = gate,
        .traits = traits,
        .file = file,
        .function = function,
        .fields = fields,
        .format = format,
        .values = values,
        .text = XL_SPAN("(null)"),
    });
}
