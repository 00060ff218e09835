/*
 * Copies a call's arguments into a record, as text/plan.h lays them out. Their types were read from
 * the format when the site was made. Each function returns the end, or NULL without room.
 */
#pragma once

#include <stdarg.h>

#include "buffer/fields.h"
#include "buffer/sites.h"
#include "text/scan.h"

struct xl_summary xl_summarize(uint32_t number, const struct xl_arguments *arguments);

/* Any string, of which at most `most` bytes are read. It must end by `limit`. */
char *xl_capture_string(char *out, const char *limit, const char *text, size_t most);

XL_INLINE char *xl_capture_fields(char *out, const char *limit, const struct crosslog_field *fields)
{
    char *const end = xl_fields_try(out + sizeof(uint16_t), limit, fields);
    const uint16_t size = (uint16_t)((uintptr_t)end - (uintptr_t)out - sizeof size);
    memcpy(out, &size, sizeof size);
    return end;
}

/* The most that a number takes, or a string of under a block. More may be written, and not kept. */
enum { XL_ARGUMENT_ROOM = sizeof(uint16_t) + XL_BLOCK, XL_CAPTURE_OVERRUN = XL_BLOCK };

/*
 * The value of a STRING or VIEW step. One that is longer than that must end by `limit`, with its
 * overrun. A null string fails.
 */
XL_INLINE char *xl_capture_whole_string(char *out, const char *limit, uint32_t step,
                                        const void *value)
{
    _Static_assert(XL_CAPTURE_STRING % 2 == 0 && XL_CAPTURE_VIEW % 2 == 1,
                   "one bit tells them apart");
    char *const start = out + sizeof(uint16_t);
    char *end;
    if (XL_UNLIKELY(step % 2)) {
        struct xl_span view;
        memcpy(&view, value, sizeof view);
        end = xl_copy_view(start, limit, view);
    } else {
        end = xl_copy_string(start, limit, value);
    }
    if (XL_UNLIKELY(!end))
        return NULL;
    const uint16_t size = (uint16_t)(end - start);
    memcpy(out, &size, sizeof size);
    return end;
}

/* Follows a site's steps, and consumes `values`. It may fail where xl_capture() would not. */
XL_INLINE char *xl_capture_by_steps(char *out, const char *limit, uint32_t steps, va_list *values)
{
    const char *const last_start = limit - XL_ARGUMENT_ROOM - XL_CAPTURE_OVERRUN;
    for (; steps; steps >>= XL_CAPTURE_STEP_BITS) {
        const uint32_t step = steps % (1 << XL_CAPTURE_STEP_BITS);
        if (XL_UNLIKELY(out > last_start))
            return NULL;
        if (step == XL_CAPTURE_INT) {
            const int value = va_arg(*values, int);
            out = xl_copy(out, &value, sizeof value);
        } else if (step == XL_CAPTURE_LONG) {
            const int64_t value = va_arg(*values, int64_t);
            out = xl_copy(out, &value, sizeof value);
        } else if (step == XL_CAPTURE_DOUBLE) {
            const double value = va_arg(*values, double);
            out = xl_copy(out, &value, sizeof value);
        } else if (XL_LIKELY(step <= XL_CAPTURE_VIEW)) {
            if (!(out = xl_capture_whole_string(out, limit, step, va_arg(*values, const void *))))
                return NULL;
        } else if (step == XL_CAPTURE_STAR_STRING) {
            /* A negative precision counts as none, as in printf. */
            const int precision = va_arg(*values, int);
            const char *const text = va_arg(*values, const char *);
            out = xl_capture_string(xl_copy(out, &precision, sizeof precision), limit, text,
                                    precision < 0 ? SIZE_MAX : (size_t)precision);
            if (!out)
                return NULL;
        } else {
            return NULL;
        }
    }
    return out;
}

/* The payload of any site's record. It reads no byte too many, and leaves `values` as it is. %m
 * reads errno. */
char *xl_capture(char *out, const char *limit, const struct xl_site *site,
                 const struct crosslog_field *fields, va_list *values);
