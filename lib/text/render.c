/* Runs a plan over stored arguments. This is the drain's innermost loop. */
#include "text/plan.h"

#include "text/real.h"
#include "text/scan.h"

#define DEFINE_TAKE(name, type)                                                                    \
    XL_INLINE type name(const char **arguments)                                                    \
    {                                                                                              \
        type value;                                                                                \
        memcpy(&value, *arguments, sizeof value);                                                  \
        *arguments += sizeof value;                                                                \
        return value;                                                                              \
    }

DEFINE_TAKE(take_size, uint16_t)
DEFINE_TAKE(take_int, int32_t)
DEFINE_TAKE(take_long, int64_t)
DEFINE_TAKE(take_double, double)

XL_INLINE struct xl_span take_string(const char **arguments)
{
    const size_t size = take_size(arguments);
    if (XL_UNLIKELY(size == XL_NULL_STRING))
        return (struct xl_span){0};
    *arguments += size;
    return (struct xl_span){*arguments - size, size};
}

/* What the steps that check the limit need, and find out. */
struct message {
    char *start;
    size_t limit;
    size_t dropped;
    bool plain;
};

struct position {
    const char *arguments;
    char *out;
};

static XL_NOINLINE struct position convert_any(const struct xl_step *step, struct message *message,
                                               const char *arguments, char *out)
{
    struct xl_spec spec = step->spec;
    if (spec.width == XL_SPEC_STAR)
        xl_spec_set_width(&spec, take_int(&arguments));
    if (spec.precision == XL_SPEC_STAR)
        xl_spec_set_precision(&spec, take_int(&arguments));

    const size_t used = (size_t)(out - message->start);
    struct xl_output output = {out, message->limit - XL_MIN(used, message->limit), 0};
    if (step->kind == XL_ARGUMENT_STRING) {
        const struct xl_span text = take_string(&arguments);
        message->plain &= xl_scan(text, XL_STOP_QUOTES) == text.size;
        xl_convert_string(&output, &spec, text);
    } else if (step->kind == XL_ARGUMENT_DOUBLE) {
        xl_convert_double(&output, &spec, take_double(&arguments));
    } else {
        const int64_t value =
            step->kind == XL_ARGUMENT_INT ? take_int(&arguments) : take_long(&arguments);
        message->plain &= spec.conversion != 'c' || !xl_stops_at((char)value, XL_STOP_QUOTES);
        xl_convert_integer(&output, &spec, (uint64_t)value);
    }
    const size_t kept = XL_MIN(output.size, output.room);
    message->dropped += output.size - kept;
    return (struct position){arguments, out + kept};
}

XL_INLINE char *put_hex(char *out, uint64_t value, const struct xl_step *step)
{
    return xl_put_binary_base(out, value, 4, (size_t)step->spec.width, false);
}

/* These two give NULL for a value that needs convert_any(). */
XL_INLINE char *put_string(char *out, struct xl_span text)
{
    return text.data && xl_copy_if_plain(out, text, XL_STOP_QUOTES) ? out + text.size : NULL;
}

XL_INLINE char *put_fixed(char *out, double value, int32_t precision)
{
    const struct xl_real real = xl_real_of(value);
    *out = '-';
    return xl_put_fixed(out + real.negative, real, (size_t)precision);
}

struct xl_rendered xl_plan_render(const struct xl_plan *plan, const char *arguments, char *out,
                                  size_t limit)
{
    struct message message = {.start = out, .limit = limit, .plain = plan->plain};
    const char *literal = plan->literals;
    for (const struct xl_step *step = plan->steps;; step++) {
        const size_t literal_size = step->literal_size;
        out = xl_copy_chunks(out, literal, literal_size, XL_BLOCK);
        literal += literal_size;

        const char *next = arguments;
        char *end = NULL;
        switch ((enum xl_operation)step->operation) {
        case XL_OP_END:
            return (struct xl_rendered){(size_t)(out - message.start) + message.dropped,
                                        message.plain, plan->newline};
        case XL_OP_INT:
            out = xl_put_signed(out, take_int(&arguments));
            continue;
        case XL_OP_UNSIGNED:
            out = xl_put_unsigned(out, (uint32_t)take_int(&arguments));
            continue;
        case XL_OP_LONG:
            out = xl_put_signed(out, take_long(&arguments));
            continue;
        case XL_OP_UNSIGNED_LONG:
            out = xl_put_unsigned(out, (uint64_t)take_long(&arguments));
            continue;
        case XL_OP_HEX:
            out = put_hex(out, (uint32_t)take_int(&arguments), step);
            continue;
        case XL_OP_LONG_HEX:
            out = put_hex(out, (uint64_t)take_long(&arguments), step);
            continue;
        case XL_OP_STAR_STRING:
            next += sizeof(int32_t);
            __attribute__((fallthrough));
        case XL_OP_STRING:
            end = put_string(out, take_string(&next));
            break;
        case XL_OP_FIXED:
            end = put_fixed(out, take_double(&next), step->spec.precision);
            break;
        case XL_OP_ANY:
            break;
        default:
            __builtin_unreachable();
        }
        const struct position after = XL_LIKELY(end) ? (struct position){next, end}
                                                     : convert_any(step, &message, arguments, out);
        arguments = after.arguments;
        out = after.out;
    }
}
