#include "buffer/capture.h"

#include "buffer/fields.h"

static char *capture_fields(char *out, const char *limit, const struct crosslog_field *fields)
{
    uint16_t size;
    if ((size_t)(limit - out) < sizeof size)
        return NULL;
    char *const end = xl_fields_try(out + sizeof size, limit, fields);
    if (end) {
        size = (uint16_t)((size_t)(end - out) - sizeof size);
        memcpy(out, &size, sizeof size);
    }
    return end;
}

/* A negative precision counts as none, as in printf. */
static char *capture_string(char *out, const char *limit, const char *text, int precision)
{
    const size_t size =
        text && precision >= 0 ? strnlen(text, (size_t)precision) : xl_string_size(text);
    if (sizeof(uint16_t) + size > (size_t)(limit - out))
        return NULL;
    return xl_capture_string(out, text, size);
}

XL_INLINE char *capture_number(char *out, const char *limit, const void *value, size_t size)
{
    return size <= (size_t)(limit - out) ? xl_copy(out, value, size) : NULL;
}

char *xl_capture(char *out, const char *limit, const struct xl_site *site,
                 const struct crosslog_field *fields, va_list values)
{
    if (fields)
        out = capture_fields(out, limit, fields);

    int last_int = 0;
    for (uint32_t i = 0; out && i < site->argument_count; i++) {
        const struct xl_argument argument = site->arguments[i];
        if (argument.kind == XL_ARGUMENT_INT) {
            last_int = va_arg(values, int);
            out = capture_number(out, limit, &last_int, sizeof last_int);
        } else if (argument.kind == XL_ARGUMENT_LONG) {
            const int64_t value = va_arg(values, int64_t);
            out = capture_number(out, limit, &value, sizeof value);
        } else if (argument.kind == XL_ARGUMENT_DOUBLE) {
            const double value = va_arg(values, double);
            out = capture_number(out, limit, &value, sizeof value);
        } else {
            out = capture_string(out, limit, va_arg(values, const char *),
                                 argument.precision == XL_PRECISION_STAR ? last_int
                                                                         : argument.precision);
        }
    }
    return out;
}
