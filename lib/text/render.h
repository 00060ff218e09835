/* Runs a plan over stored arguments. This is the drain's innermost loop. */
#pragma once

#include "text/plan.h"
#include "text/real.h"
#include "text/scan.h"

#define XL_DEFINE_TAKE(name, type)                                                                 \
    XL_INLINE type name(const char **arguments)                                                    \
    {                                                                                              \
        type value;                                                                                \
        memcpy(&value, *arguments, sizeof value);                                                  \
        *arguments += sizeof value;                                                                \
        return value;                                                                              \
    }

XL_DEFINE_TAKE(xl_take_size, uint16_t)
XL_DEFINE_TAKE(xl_take_int, int32_t)
XL_DEFINE_TAKE(xl_take_long, int64_t)
XL_DEFINE_TAKE(xl_take_double, double)

XL_INLINE struct xl_span xl_take_string(const char **arguments)
{
    const size_t size = xl_take_size(arguments);
    if (XL_UNLIKELY(size == XL_NULL_STRING))
        return (struct xl_span){0};
    *arguments += size;
    return (struct xl_span){*arguments - size, size};
}

/* What the steps that check the limit need, and find out. */
struct xl_message {
    char *start;
    size_t limit;
    size_t dropped;
    bool plain;
};

struct xl_position {
    const char *arguments;
    char *out;
};

/* render.c: any conversion, within the message's limit. */
struct xl_position xl_convert_step(const struct xl_step *step, struct xl_message *message,
                                   const char *arguments, char *out);

XL_INLINE char *xl_render_hex(char *out, uint64_t value, const struct xl_step *step)
{
    return xl_put_binary_base(out, value, 4, (size_t)step->spec.width, false);
}

/* These two give NULL for a value that needs xl_convert_step(). */
XL_INLINE char *xl_render_string(char *out, struct xl_span text)
{
    return text.data && xl_copy_if_plain(out, text, XL_STOP_QUOTES) ? out + text.size : NULL;
}

XL_INLINE char *xl_render_fixed(char *out, double value, int32_t precision)
{
    const struct xl_real real = xl_real_of(value);
    *out = '-';
    return xl_put_fixed(out + real.negative, real, (size_t)precision);
}

/* xl_plan_render(), for the loop that makes most lines. */
XL_INLINE struct xl_rendered xl_plan_render_inline(const struct xl_plan *plan,
                                                   const char *arguments, char *out, size_t limit)
{
    struct xl_message message = {.start = out, .limit = limit, .plain = plan->plain};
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
            out = xl_put_signed(out, xl_take_int(&arguments));
            continue;
        case XL_OP_UNSIGNED:
            out = xl_put_unsigned(out, (uint32_t)xl_take_int(&arguments));
            continue;
        case XL_OP_LONG:
            out = xl_put_signed(out, xl_take_long(&arguments));
            continue;
        case XL_OP_UNSIGNED_LONG:
            out = xl_put_unsigned(out, (uint64_t)xl_take_long(&arguments));
            continue;
        case XL_OP_HEX:
            out = xl_render_hex(out, (uint32_t)xl_take_int(&arguments), step);
            continue;
        case XL_OP_LONG_HEX:
            out = xl_render_hex(out, (uint64_t)xl_take_long(&arguments), step);
            continue;
        case XL_OP_STAR_STRING:
            next += sizeof(int32_t);
            __attribute__((fallthrough));
        case XL_OP_STRING:
            end = xl_render_string(out, xl_take_string(&next));
            break;
        case XL_OP_FIXED:
            end = xl_render_fixed(out, xl_take_double(&next), step->spec.precision);
            break;
        case XL_OP_ANY:
            break;
        default:
            __builtin_unreachable();
        }
        const struct xl_position after = XL_LIKELY(end)
                                             ? (struct xl_position){next, end}
                                             : xl_convert_step(step, &message, arguments, out);
        arguments = after.arguments;
        out = after.out;
    }
}
