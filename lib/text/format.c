/* Formats from a va_list with nothing but the stack. */
#include "text/format.h"

#include <errno.h>

#include "text/digits.h"
#include "text/scan.h"
#include "text/spec.h"

const char *xl_error_text(int error)
{
#ifdef __GLIBC__
    return strerrordesc_np(error);
#else
    /* musl's only looks in a table, and has one text for all that it does not know. */
    const char *const text = strerror(error);
    return text == strerror(-1) ? NULL : text;
#endif
}

struct xl_span xl_describe_error(int error, char spare[XL_ERROR_SPARE])
{
    const char *const text = xl_error_text(error);
    if (text)
        return xl_span_of(text);
    const char *const end = xl_put_signed(xl_put(spare, XL_SPAN("Unknown error ")), error);
    return xl_span_between(spare, end);
}

union operand {
    uint64_t integer;
    double real;
    const void *pointer;
};

static union operand take_operand(enum xl_operand operand, va_list *values)
{
    switch (operand) {
    case XL_OPERAND_NONE:
    case XL_OPERAND_ERRNO:
        return (union operand){0};
    case XL_OPERAND_INT:
        return (union operand){.integer = va_arg(*values, unsigned)};
    case XL_OPERAND_LONG:
        return (union operand){.integer = va_arg(*values, unsigned long)};
    case XL_OPERAND_DOUBLE:
        return (union operand){.real = va_arg(*values, double)};
    case XL_OPERAND_LONG_DOUBLE:
        (void)va_arg(*values, long double);
        return (union operand){0};
    default:
        return (union operand){.pointer = va_arg(*values, const void *)};
    }
}

static struct xl_span measure(const char *text, const struct xl_spec *spec)
{
    if (!text)
        return (struct xl_span){0};
    const bool is_whole = spec->precision < 0 || (spec->flags & XL_FLAG_BRACES);
    return (struct xl_span){text, is_whole ? strlen(text) : strnlen(text, (size_t)spec->precision)};
}

static void convert(struct xl_output *output, struct xl_parsed_spec *parsed, va_list *values)
{
    struct xl_spec *const spec = &parsed->spec;
    if (spec->width == XL_SPEC_STAR)
        xl_spec_set_width(spec, va_arg(*values, int));
    if (spec->precision == XL_SPEC_STAR)
        xl_spec_set_precision(spec, va_arg(*values, int));
    const union operand operand = take_operand(parsed->operand, values);

    char spare[XL_ERROR_SPARE];
    if (parsed->renderer == XL_BY_LIBC)
        xl_write(output, parsed->text);
    else if (parsed->operand == XL_OPERAND_STRING)
        xl_convert_string(output, spec, measure(operand.pointer, spec));
    else if (parsed->operand == XL_OPERAND_VIEW)
        xl_convert_string(output, spec, xl_view_at(operand.pointer));
    else if (parsed->operand == XL_OPERAND_WIDE_STRING)
        xl_convert_wide_string(output, spec, operand.pointer);
    else if (parsed->operand == XL_OPERAND_DOUBLE)
        xl_convert_double(output, spec, operand.real);
    else if (parsed->operand == XL_OPERAND_ERRNO)
        xl_convert_string(output, spec, xl_describe_error(errno, spare));
    else if (spec->conversion == '%')
        xl_write(output, XL_SPAN("%"));
    else if (spec->conversion != 'n')
        xl_convert_integer(output, spec, operand.integer);
}

size_t xl_vformat(char *out, size_t size, const char *format, va_list values)
{
    struct xl_output output = {.room = size};
    output.data = out;
    struct xl_span rest = xl_span_of(format);
    va_list unread;
    va_copy(unread, values);
    xl_write(&output, xl_take_literal(&rest));
    while (rest.size > 0) {
        struct xl_parsed_spec parsed;
        xl_take_spec(&rest, &parsed);
        if (xl_spec_is_positional(&parsed)) {
            /* From here on there is no telling which argument comes next. */
            xl_write(&output, parsed.text);
            xl_write(&output, rest);
            break;
        }
        convert(&output, &parsed, &unread);
        xl_write(&output, xl_take_literal(&rest));
    }
    va_end(unread);
    return output.size;
}

struct xl_span xl_format(char *out, size_t size, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const size_t length = xl_vformat(out, size, format, values);
    va_end(values);
    return (struct xl_span){out, XL_MIN(length, size)};
}
