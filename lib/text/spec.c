/* %[position$][flags][width][.precision][length]conversion */
#include "text/spec.h"

#include "text/utf8.h"

_Static_assert(sizeof(long) == 8 && sizeof(void *) == 8, "arguments are laid out for LP64");

struct cursor {
    const char *at;
    const char *end;
    bool unusual; /* something was met that only the C library understands */
};

enum length { PLAIN, CHAR, SHORT, LONG, LONG_LONG, SIZE };

static char peek(const struct cursor *cursor)
{
    return cursor->at < cursor->end ? *cursor->at : (char)0;
}

static bool take(struct cursor *cursor, char wanted)
{
    const bool found = peek(cursor) == wanted;
    cursor->at += found;
    return found;
}

static char take_any(struct cursor *cursor)
{
    return cursor->at < cursor->end ? *cursor->at++ : (char)0;
}

static int32_t take_number(struct cursor *cursor)
{
    int64_t number = 0;
    while (peek(cursor) >= '0' && peek(cursor) <= '9') {
        number = number * 10 + (*cursor->at++ - '0');
        if (number > INT32_MAX) {
            number = INT32_MAX;
            cursor->unusual = true;
        }
    }
    return (int32_t)number;
}

static struct xl_span take_position(struct cursor *cursor)
{
    const char *const start = cursor->at;
    if (take_number(cursor) > 0 && take(cursor, '$'))
        cursor->unusual = true;
    else
        cursor->at = start;
    return (struct xl_span){start, (size_t)(cursor->at - start)};
}

static uint8_t take_flags(struct cursor *cursor)
{
    for (uint8_t flags = 0;;) {
        if (take(cursor, '-'))
            flags |= XL_FLAG_LEFT;
        else if (take(cursor, '+'))
            flags |= XL_FLAG_PLUS;
        else if (take(cursor, ' '))
            flags |= XL_FLAG_SPACE;
        else if (take(cursor, '#'))
            flags |= XL_FLAG_ALTERNATE;
        else if (take(cursor, '0'))
            flags |= XL_FLAG_ZERO;
        else if (!take(cursor, '\'') && !take(cursor, 'I')) /* neither acts in the C locale */
            return flags;
    }
}

static int32_t take_amount(struct cursor *cursor, struct xl_span *position)
{
    if (!take(cursor, '*'))
        return take_number(cursor);
    *position = take_position(cursor);
    return XL_SPEC_STAR;
}

static enum length take_length(struct cursor *cursor)
{
    if (take(cursor, 'h'))
        return take(cursor, 'h') ? CHAR : SHORT;
    if (take(cursor, 'l'))
        return take(cursor, 'l') ? LONG_LONG : LONG;
    if (take(cursor, 'L') || take(cursor, 'q'))
        return LONG_LONG;
    if (take(cursor, 'z') || take(cursor, 'Z') || take(cursor, 'j') || take(cursor, 't'))
        return SIZE;
    if (take(cursor, 'w')) { /* C23's w32 and wf32 */
        cursor->unusual = true;
        const bool fast = take(cursor, 'f');
        return take_number(cursor) > (fast ? 8 : 32) ? SIZE : PLAIN;
    }
    return PLAIN;
}

static void set_use(struct xl_parsed_spec *parsed, enum xl_operand operand, bool understood,
                    enum xl_renderer renderer)
{
    parsed->operand = operand;
    parsed->renderer = understood ? renderer : XL_BY_LIBC;
}

static void classify(struct xl_parsed_spec *parsed, enum length length)
{
    const char conversion = parsed->spec.conversion;
    switch (conversion) {
    case 'd':
    case 'i':
    case 'o':
    case 'u':
    case 'x':
    case 'X':
    case 'b':
    case 'B':
        set_use(parsed, length >= LONG ? XL_OPERAND_LONG : XL_OPERAND_INT,
                conversion != 'b' && conversion != 'B', XL_BY_PLAN);
        break;
    case 'e':
    case 'E':
    case 'f':
    case 'F':
    case 'g':
    case 'G':
    case 'a':
    case 'A':
        set_use(parsed, length == LONG_LONG ? XL_OPERAND_LONG_DOUBLE : XL_OPERAND_DOUBLE,
                (length == PLAIN || length == LONG) && conversion != 'a' && conversion != 'A',
                XL_BY_PLAN);
        break;
    case 'c':
        set_use(parsed, XL_OPERAND_INT, length == PLAIN || length == LONG,
                length == PLAIN ? XL_BY_PLAN : XL_BY_VFORMAT);
        break;
    case 's':
        if (length == PLAIN)
            set_use(parsed, XL_OPERAND_STRING, true, XL_BY_PLAN);
        else
            set_use(parsed, XL_OPERAND_WIDE_STRING, length == LONG, XL_BY_VFORMAT);
        break;
    case 'p':
        set_use(parsed, XL_OPERAND_POINTER, length == PLAIN, XL_BY_PLAN);
        break;
    case 'n':
        set_use(parsed, XL_OPERAND_POINTER, true, XL_BY_VFORMAT);
        break;
    case 'm':
        set_use(parsed, XL_OPERAND_ERRNO,
                length == PLAIN && !(parsed->spec.flags & XL_FLAG_ALTERNATE), XL_BY_PLAN);
        break;
    default:
        set_use(parsed, XL_OPERAND_NONE, conversion == '%', XL_BY_PLAN);
    }
}

static void take_amounts(struct cursor *cursor, struct xl_parsed_spec *parsed)
{
    struct xl_spec *const spec = &parsed->spec;
    spec->flags |= take_flags(cursor);
    spec->width = take_amount(cursor, &parsed->positions[0]);
    spec->precision = take(cursor, '.') ? take_amount(cursor, &parsed->positions[1]) : XL_SPEC_NONE;
}

static void take_printf(struct cursor *cursor, struct xl_parsed_spec *parsed)
{
    struct xl_spec *const spec = &parsed->spec;
    const char *const start = cursor->at;
    parsed->positions[2] = take_position(cursor);
    take_amounts(cursor, parsed);
    enum length length = take_length(cursor);
    spec->conversion = take_any(cursor);
    if (spec->conversion == 'C' || spec->conversion == 'S') {
        spec->conversion = spec->conversion == 'C' ? 'c' : 's';
        length = LONG;
    }
    static const uint8_t bits[] = {32, 8, 16, 64, 64, 64};
    spec->bits = bits[length];
    classify(parsed, length);
    cursor->unusual |= spec->conversion == '%' && cursor->at > start + 1;
}

/* Gives a `{}` to the code for printf where that writes the same, since plans run it faster. */
static void simplify(struct xl_spec *spec)
{
    const int style = spec->flags & ~(XL_FLAG_BRACES | XL_FLAG_SIGNED);
    const bool is_signed = spec->flags & XL_FLAG_SIGNED;
    const bool is_bare = spec->width == 0 && (style & ~(XL_FLAG_LEFT | XL_FLAG_CENTER)) == 0;
    const char conversion = spec->conversion;
    if (conversion == 'x' && !is_signed && style == XL_FLAG_ZERO)
        spec->flags = XL_FLAG_ZERO;
    else if (is_bare &&
             (conversion == 'd' || conversion == 'f' || (conversion == 'x' && !is_signed) ||
              (conversion == 's' && spec->precision == XL_SPEC_NONE)))
        spec->flags = 0;
    if (spec->flags == 0 && conversion == 'd' && !is_signed)
        spec->conversion = 'u';
}

static void take_braces(struct cursor *cursor, struct xl_parsed_spec *parsed)
{
    static const struct type {
        char letter;
        uint8_t operand, bits, flags;
        char conversions[8];
    } types[] = {
        {'d', XL_OPERAND_INT, 32, XL_FLAG_SIGNED, "bBcdoxX"},
        {'D', XL_OPERAND_LONG, 64, XL_FLAG_SIGNED, "bBdoxX"},
        {'u', XL_OPERAND_INT, 32, 0, "bBcdoxX"},
        {'U', XL_OPERAND_LONG, 64, 0, "bBdoxX"},
        {'f', XL_OPERAND_DOUBLE, 32, 0, "eEfFgG_"},
        {'F', XL_OPERAND_DOUBLE, 64, 0, "eEfFgG_"},
        {'s', XL_OPERAND_STRING, 0, 0, "s"},
        {'v', XL_OPERAND_VIEW, 0, 0, "s"},
    };
    struct xl_spec *const spec = &parsed->spec;
    if (cursor->at < cursor->end)
        cursor->at += xl_utf8_decode(xl_span_between(cursor->at, cursor->end), &spec->fill);
    const char align = take_any(cursor);
    spec->flags =
        XL_FLAG_BRACES | (align == '<' ? XL_FLAG_LEFT : 0) | (align == '^' ? XL_FLAG_CENTER : 0);
    take_amounts(cursor, parsed);
    const char letter = take_any(cursor);
    spec->conversion = take_any(cursor);
    set_use(parsed, XL_OPERAND_NONE, false, XL_BY_PLAN);
    for (const struct type *type = types; type < types + XL_LENGTH(types); type++) {
        if (type->letter != letter || !spec->conversion ||
            !strchr(type->conversions, spec->conversion))
            continue;
        spec->bits = type->bits;
        spec->flags |= type->flags;
        set_use(parsed, type->operand, true, XL_BY_PLAN);
        simplify(spec);
    }
}

struct xl_span xl_take_literal(struct xl_span *format)
{
    const char *const percent = memchr(format->data, '%', format->size);
    return xl_span_take(format, percent ? (size_t)(percent - format->data) : format->size);
}

void xl_take_spec(struct xl_span *format, struct xl_parsed_spec *parsed)
{
    struct cursor cursor = {format->data + 1, format->data + format->size, false};
    parsed->spec = (struct xl_spec){0};
    parsed->positions[0] = parsed->positions[1] = parsed->positions[2] = XL_SPAN("");
    if (take(&cursor, '\1'))
        take_braces(&cursor, parsed);
    else
        take_printf(&cursor, parsed);
    parsed->text = xl_span_take(format, (size_t)(cursor.at - format->data));
    if (cursor.unusual)
        parsed->renderer = XL_BY_LIBC;
}
