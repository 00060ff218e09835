/* %[position$][flags][width][.precision][length]conversion */
#include "text/spec.h"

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
        set_use(parsed, XL_OPERAND_NONE,
                length == PLAIN && !(parsed->spec.flags & XL_FLAG_ALTERNATE), XL_BY_VFORMAT);
        break;
    default:
        set_use(parsed, XL_OPERAND_NONE, conversion == '%' && parsed->text.size == 2, XL_BY_PLAN);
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
    struct xl_spec *const spec = &parsed->spec;
    parsed->positions[0] = parsed->positions[1] = XL_SPAN("");
    parsed->positions[2] = take_position(&cursor);
    spec->flags = take_flags(&cursor);
    spec->width = take_amount(&cursor, &parsed->positions[0]);
    spec->precision =
        take(&cursor, '.') ? take_amount(&cursor, &parsed->positions[1]) : XL_SPEC_NONE;
    enum length length = take_length(&cursor);
    spec->conversion = peek(&cursor);
    if (spec->conversion == 'C' || spec->conversion == 'S') {
        spec->conversion = spec->conversion == 'C' ? 'c' : 's';
        length = LONG;
    }
    static const uint8_t bits[] = {32, 8, 16, 64, 64, 64};
    spec->bits = bits[length];
    parsed->text =
        xl_span_take(format, (size_t)(cursor.at - format->data) + (cursor.at < cursor.end));

    classify(parsed, length);
    if (cursor.unusual)
        parsed->renderer = XL_BY_LIBC;
}
