#include "text/spec.h"

#include "text/columns.h"
#include "text/real.h"
#include "text/utf8.h"

static size_t room_for(const struct xl_output *output, size_t size)
{
    return output->size < output->room ? XL_MIN(size, output->room - output->size) : 0;
}

void xl_write(struct xl_output *output, struct xl_span text)
{
    const size_t fitting = room_for(output, text.size);
    if (fitting > 0)
        memcpy(output->data + output->size, text.data, fitting);
    output->size += text.size;
}

static void repeat(struct xl_output *output, char byte, size_t count)
{
    const size_t fitting = count > 0 ? room_for(output, count) : 0;
    if (fitting > 0)
        memset(output->data + output->size, byte, fitting);
    output->size += count;
}

static void pad(struct xl_output *output, const struct xl_spec *spec, size_t count)
{
    if (spec->fill < 0x80) {
        repeat(output, spec->fill ? (char)spec->fill : ' ', count);
        return;
    }
    char bytes[4];
    const struct xl_span fill = {bytes, xl_utf8_encode(bytes, spec->fill)};
    for (; count > 0 && output->size < output->room; count--)
        xl_write(output, fill);
    output->size += count * fill.size;
}

/* Writes what comes before a body of `size` columns, and returns the padding due after it. */
XL_INLINE size_t open_field(struct xl_output *output, const struct xl_spec *spec,
                            struct xl_span prefix, size_t size, bool takes_zeros)
{
    const size_t width = (size_t)spec->width;
    const size_t padding = width - XL_MIN(width, prefix.size + size);
    const bool left = spec->flags & XL_FLAG_LEFT;
    const bool zeros = !left && takes_zeros && (spec->flags & XL_FLAG_ZERO);
    const size_t after = left ? padding : spec->flags & XL_FLAG_CENTER ? padding - padding / 2 : 0;
    pad(output, spec, zeros ? 0 : padding - after);
    if (prefix.size > 0)
        xl_write(output, prefix);
    repeat(output, '0', zeros ? padding - after : 0);
    return after;
}

static void write_field(struct xl_output *output, const struct xl_spec *spec, struct xl_span prefix,
                        struct xl_span body, bool takes_zeros)
{
    const size_t after = open_field(output, spec, prefix, body.size, takes_zeros);
    xl_write(output, body);
    pad(output, spec, after);
}

static struct xl_span sign_of(const struct xl_spec *spec, bool negative)
{
    if (negative)
        return XL_SPAN("-");
    if (spec->flags & XL_FLAG_PLUS)
        return XL_SPAN("+");
    return spec->flags & XL_FLAG_SPACE ? XL_SPAN(" ") : XL_SPAN("");
}

void xl_convert_string(struct xl_output *output, const struct xl_spec *spec, struct xl_span text)
{
    const size_t limit = spec->precision < 0 ? SIZE_MAX : (size_t)spec->precision;
    if (!text.data)
        text = limit < strlen("(null)") ? XL_SPAN("") : XL_SPAN("(null)");
    const bool counts_bytes = !(spec->flags & XL_FLAG_BRACES);
    if (counts_bytes)
        text.size = XL_MIN(text.size, limit);
    const size_t columns = counts_bytes ? text.size : xl_fit_columns(&text, limit);
    const size_t after = open_field(output, spec, XL_SPAN(""), columns, false);
    xl_write(output, text);
    pad(output, spec, after);
}

/* Whole characters only, in up to `limit` bytes. */
static void write_wide(struct xl_output *output, const wchar_t *text, size_t limit)
{
    for (; limit > 0 && *text; text++) {
        char bytes[4];
        const size_t size = xl_utf8_encode(bytes, (uint32_t)*text);
        if (size > limit)
            break;
        xl_write(output, (struct xl_span){bytes, size});
        limit -= size;
    }
}

void xl_convert_wide_string(struct xl_output *output, const struct xl_spec *spec,
                            const wchar_t *text)
{
    if (!text) {
        xl_convert_string(output, spec, (struct xl_span){0});
        return;
    }
    struct xl_output counter = {0};
    write_wide(&counter, text, spec->precision < 0 ? SIZE_MAX : (size_t)spec->precision);
    const size_t after = open_field(output, spec, XL_SPAN(""), counter.size, false);
    write_wide(output, text, counter.size);
    pad(output, spec, after);
}

static void write_number(struct xl_output *output, const struct xl_spec *spec,
                         struct xl_span prefix, uint64_t value)
{
    const char conversion = spec->conversion;
    char digits[64];
    char *end;
    if (value == 0)
        end = digits; /* the precision supplies the zero, if it asks for one */
    else if (conversion == 'b' || conversion == 'B')
        end = xl_put_binary_base(digits, value, 1, 1, false);
    else if (conversion == 'o')
        end = xl_put_binary_base(digits, value, 3, 1, false);
    else if (conversion == 'x' || conversion == 'X' || conversion == 'p')
        end = xl_put_binary_base(digits, value, 4, 1, conversion == 'X');
    else
        end = xl_put_unsigned(digits, value);

    const struct xl_span body = xl_span_between(digits, end);
    size_t size = XL_MAX(body.size, spec->precision < 0 ? 1 : (size_t)spec->precision);
    if (conversion == 'o' && (spec->flags & XL_FLAG_ALTERNATE) && size == body.size)
        size++;
    const size_t after = open_field(output, spec, prefix, size, spec->precision < 0);
    repeat(output, '0', size - body.size);
    xl_write(output, body);
    pad(output, spec, after);
}

static void write_character(struct xl_output *output, const struct xl_spec *spec, uint64_t value)
{
    char bytes[4] = {(char)value};
    const size_t size = spec->bits == 64 ? xl_utf8_encode(bytes, (uint32_t)value) : 1;
    /* Where std::format would throw. */
    if ((spec->flags & XL_FLAG_BRACES) &&
        (uint32_t)value - (uint32_t)INT8_MIN > UINT8_MAX - INT8_MIN)
        bytes[0] = '?';
    write_field(output, spec, XL_SPAN(""), (struct xl_span){bytes, size}, false);
}

static void write_pointer(struct xl_output *output, const struct xl_spec *spec, uint64_t value)
{
    const struct xl_span sign = sign_of(spec, false);
    const char prefix[] = {sign.data[0], '0', 'x'};
    if (value == 0)
        write_field(output, spec, XL_SPAN(""), XL_SPAN("(nil)"), false);
    else
        write_number(output, spec, xl_span_between(prefix + 1 - sign.size, prefix + sizeof prefix),
                     value);
}

/* Unlike printf, std::format keeps the sign in every base, and the radix on a zero. */
static void write_in_braces(struct xl_output *output, const struct xl_spec *spec, bool negative,
                            uint64_t magnitude)
{
    const struct xl_span sign = sign_of(spec, negative);
    const char prefix[] = {sign.data[0], '0', spec->conversion};
    const bool shows_radix =
        (spec->flags & XL_FLAG_ALTERNATE) && spec->conversion != 'd' && spec->conversion != 'o';
    write_number(output, spec,
                 xl_span_between(prefix + 1 - sign.size, prefix + (shows_radix ? 3 : 1)),
                 magnitude);
}

void xl_convert_integer(struct xl_output *output, const struct xl_spec *spec, uint64_t value)
{
    const uint64_t mask = UINT64_MAX >> (64 - spec->bits);
    const uint64_t bits = value & mask;
    const bool negative = bits > mask / 2;
    if ((spec->flags & XL_FLAG_BRACES) && spec->conversion != 'c') {
        const bool has_minus = negative && (spec->flags & XL_FLAG_SIGNED);
        write_in_braces(output, spec, has_minus, has_minus ? -bits & mask : bits);
        return;
    }
    const char radix[] = {'0', spec->conversion};
    const bool shows_radix = bits != 0 && (spec->flags & XL_FLAG_ALTERNATE);
    switch (spec->conversion) {
    case 'c':
        write_character(output, spec, value);
        break;
    case 'p':
        write_pointer(output, spec, value);
        break;
    case 'd':
    case 'i':
        write_number(output, spec, sign_of(spec, negative), negative ? -bits & mask : bits);
        break;
    case 'x':
    case 'X':
        write_number(output, spec, (struct xl_span){radix, shows_radix ? sizeof radix : 0}, bits);
        break;
    default:
        write_number(output, spec, XL_SPAN(""), bits);
    }
}

/* `count` digits from the index `first` on, with zeros for those that the decimal lacks. */
static void write_digits(struct xl_output *output, const struct xl_decimal *decimal, int64_t first,
                         int64_t count)
{
    const int64_t leading = XL_MIN(XL_MAX(-first, 0), count);
    const int64_t start = XL_MIN(XL_MAX(first, 0), decimal->count);
    const int64_t present = XL_MIN(decimal->count - start, count - leading);
    repeat(output, '0', (size_t)leading);
    xl_write(output, (struct xl_span){decimal->digits + start, (size_t)present});
    repeat(output, '0', (size_t)(count - leading - present));
}

struct notation {
    bool scientific;
    int64_t decimals;
};

static struct notation round_general(struct xl_decimal *decimal, int64_t precision, uint8_t flags)
{
    bool all_digits = flags & XL_FLAG_ALTERNATE;
    const int64_t significant = XL_MAX(precision, 1);
    const int unrounded_point = decimal->point;
    xl_decimal_round(decimal, significant);
    const bool scientific = decimal->point < -3 || decimal->point > significant;
    /* glibc shows no decimals when it is the rounding that makes a number too long for %f. */
    if (scientific && unrounded_point == significant && !(flags & XL_FLAG_BRACES))
        all_digits = false;
    const int64_t shown = all_digits ? significant : decimal->count;
    return (struct notation){scientific, XL_MAX(shown - (scientific ? 1 : decimal->point), 0)};
}

/* As std::to_chars() has it: the shorter notation, and a whole number with all its digits. */
static struct notation round_shortest(struct xl_decimal *decimal, struct xl_real real,
                                      bool is_float)
{
    xl_decimal_shortest(decimal, real, is_float);
    const int decimals = XL_MAX(decimal->count - decimal->point, 0);
    const int fixed_size = XL_MAX(decimal->point, 1) + (decimals > 0) + decimals;
    if (fixed_size > XL_MAX(decimal->count, 1) + (decimal->count > 1) + (int)strlen("e+00"))
        return (struct notation){true, decimal->count - 1};
    if (decimal->count < decimal->point)
        xl_decimal_expand(decimal, real.mantissa, real.exponent);
    return (struct notation){false, decimals};
}

static struct notation round_for(struct xl_decimal *decimal, struct xl_real real,
                                 const struct xl_spec *spec, int64_t precision)
{
    if (spec->conversion == XL_SHORTEST && spec->precision < 0)
        return round_shortest(decimal, real, spec->bits == 32);
    xl_decimal_expand(decimal, real.mantissa, real.exponent);
    if (spec->conversion == 'g' || spec->conversion == 'G')
        return round_general(decimal, precision, spec->flags);
    /* Without a presentation, `#` keeps the point but not the zeros. */
    if (spec->conversion == XL_SHORTEST)
        return round_general(decimal, precision, XL_FLAG_BRACES);
    const bool scientific = spec->conversion == 'e' || spec->conversion == 'E';
    xl_decimal_round(decimal, precision + (scientific ? 1 : decimal->point));
    return (struct notation){scientific, precision};
}

static char *put_exponent(char *out, int exponent, bool upper_case)
{
    const uint64_t magnitude = (uint64_t)(exponent < 0 ? -exponent : exponent);
    *out++ = upper_case ? 'E' : 'e';
    *out++ = exponent < 0 ? '-' : '+';
    return xl_put_padded(out, magnitude, magnitude < 100 ? 2 : 3);
}

static XL_NOINLINE void write_exactly(struct xl_output *output, const struct xl_spec *spec,
                                      struct xl_real real, int64_t precision)
{
    struct xl_decimal decimal;
    const struct notation notation = round_for(&decimal, real, spec, precision);

    char exponent[8];
    const char *const exponent_end =
        notation.scientific ? put_exponent(exponent, decimal.point - 1, spec->conversion <= 'Z')
                            : exponent;
    const int64_t point = notation.scientific ? 1 : decimal.point;
    const int64_t whole = XL_MAX(point, 1);
    const bool shows_point = notation.decimals > 0 || (spec->flags & XL_FLAG_ALTERNATE);
    const int64_t size = whole + shows_point + notation.decimals + (exponent_end - exponent);

    const size_t after = open_field(output, spec, sign_of(spec, real.negative), (size_t)size, true);
    write_digits(output, &decimal, point - whole, whole);
    repeat(output, '.', shows_point);
    write_digits(output, &decimal, point, notation.decimals);
    xl_write(output, xl_span_between(exponent, exponent_end));
    pad(output, spec, after);
}

void xl_convert_double(struct xl_output *output, const struct xl_spec *spec, double value)
{
    const struct xl_real real = xl_real_of(value);
    const struct xl_span sign = sign_of(spec, real.negative);
    if (!real.finite) {
        static const char names[2][2][4] = {{"inf", "INF"}, {"nan", "NAN"}};
        const char *const name = names[real.mantissa != 0][spec->conversion <= 'Z'];
        write_field(output, spec, sign, (struct xl_span){name, 3}, false);
        return;
    }
    const int32_t precision = spec->precision < 0 ? 6 : spec->precision;
    char text[XL_REAL_ROOM];
    const char *end = NULL;
    if (spec->conversion == 'f' && precision <= XL_FIXED_PRECISION &&
        !(spec->flags & XL_FLAG_ALTERNATE))
        end = xl_put_fixed(text, real, (size_t)precision);
    if (end)
        write_field(output, spec, sign, xl_span_between(text, end), true);
    else
        write_exactly(output, spec, real, precision);
}
