#include "buffer/capture.h"

#include <errno.h>

struct xl_summary xl_summarize(uint32_t number, const struct xl_arguments *arguments)
{
    uint64_t steps = 0;
    uint32_t count = 0;
    bool by_list = false;
    for (uint32_t i = 0; i < arguments->count && !by_list; i++) {
        const struct xl_argument argument = arguments->list[i];
        enum xl_capture_step step = XL_CAPTURE_STRING;
        if (argument.kind == XL_ARGUMENT_STRING) {
            by_list = argument.precision >= 0;
        } else if (argument.kind == XL_ARGUMENT_VIEW) {
            step = XL_CAPTURE_VIEW;
        } else if (argument.kind == XL_ARGUMENT_ERRNO) {
            by_list = true;
        } else if (argument.kind == XL_ARGUMENT_INT) {
            const bool is_precision =
                i + 1 < arguments->count && arguments->list[i + 1].precision == XL_PRECISION_STAR;
            step = is_precision ? XL_CAPTURE_STAR_STRING : XL_CAPTURE_INT;
            i += is_precision;
        } else {
            step = argument.kind == XL_ARGUMENT_LONG ? XL_CAPTURE_LONG : XL_CAPTURE_DOUBLE;
        }
        steps |= (uint64_t)step << XL_CAPTURE_STEP_BITS * count++;
        by_list |= count > XL_CAPTURE_STEPS;
    }
    const struct xl_record record = xl_record_of(0, number, 0);
    return (struct xl_summary){by_list ? XL_CAPTURE_BY_LIST : (uint32_t)steps,
                               (uint32_t)record.size << 16 | record.site};
}

XL_INLINE char *capture_text(char *out, const char *limit, struct xl_span text)
{
    if (sizeof(uint16_t) + text.size > (size_t)(limit - out))
        return NULL;
    const uint16_t length = text.data ? (uint16_t)text.size : (uint16_t)XL_NULL_STRING;
    return xl_copy(xl_copy(out, &length, sizeof length), text.data, text.size);
}

char *xl_capture_string(char *out, const char *limit, const char *text, size_t most)
{
    size_t size = 0;
    if (XL_LIKELY(text))
        size = most == SIZE_MAX ? strlen(text) : strnlen(text, most);
    return capture_text(out, limit, (struct xl_span){text, size});
}

XL_INLINE char *capture_number(char *out, const char *limit, const void *value, size_t size)
{
    return size <= (size_t)(limit - out) ? xl_copy(out, value, size) : NULL;
}

static char *capture_arguments(char *out, const char *limit, const struct xl_site *site,
                               va_list *values)
{
    int last_int = 0;
    for (uint32_t i = 0; out && i < site->argument_count; i++) {
        const struct xl_argument argument = site->arguments[i];
        if (argument.kind == XL_ARGUMENT_INT) {
            last_int = va_arg(*values, int);
            out = capture_number(out, limit, &last_int, sizeof last_int);
        } else if (argument.kind == XL_ARGUMENT_LONG) {
            const int64_t value = va_arg(*values, int64_t);
            out = capture_number(out, limit, &value, sizeof value);
        } else if (argument.kind == XL_ARGUMENT_DOUBLE) {
            const double value = va_arg(*values, double);
            out = capture_number(out, limit, &value, sizeof value);
        } else if (argument.kind == XL_ARGUMENT_ERRNO) {
            out = capture_number(out, limit, &errno, sizeof errno);
        } else if (argument.kind == XL_ARGUMENT_VIEW) {
            out = capture_text(out, limit, xl_view_at(va_arg(*values, const void *)));
        } else {
            const int precision =
                argument.precision == XL_PRECISION_STAR ? last_int : argument.precision;
            out = xl_capture_string(out, limit, va_arg(*values, const char *),
                                    precision < 0 ? SIZE_MAX : (size_t)precision);
        }
    }
    return out;
}

char *xl_capture(char *out, const char *limit, const struct xl_site *site,
                 const struct crosslog_field *fields, va_list *values)
{
    if (fields &&
        (out + sizeof(uint16_t) > limit || !(out = xl_capture_fields(out, limit, fields))))
        return NULL;
    va_list copy;
    va_copy(copy, *values);
    out = capture_arguments(out, limit, site, &copy);
    va_end(copy);
    return out;
}
