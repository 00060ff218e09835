/* Compiles a format into steps, and checks stored arguments against them. */
#include "text/plan.h"

#include "text/real.h"
#include "text/scan.h"

static size_t count_stars(const struct xl_spec *spec)
{
    return (size_t)(spec->width == XL_SPEC_STAR) + (spec->precision == XL_SPEC_STAR);
}

/* With the last step, which converts nothing. 0 when plans do not cover the format. */
static size_t count_steps(struct xl_span format)
{
    if (format.size > XL_PLAN_FORMAT_MAX)
        return 0;
    size_t steps = 1;
    size_t arguments = 0;
    for (xl_take_literal(&format); format.size > 0; xl_take_literal(&format)) {
        struct xl_parsed_spec parsed;
        xl_take_spec(&format, &parsed);
        if (parsed.renderer != XL_BY_PLAN)
            return 0;
        if (parsed.operand != XL_OPERAND_NONE) {
            steps++;
            arguments += count_stars(&parsed.spec) + 1;
        }
    }
    return arguments <= XL_PLAN_ARGUMENTS ? steps : 0;
}

size_t xl_plan_size(struct xl_span format)
{
    const size_t steps = count_steps(format);
    const size_t size =
        sizeof(struct xl_plan) + steps * sizeof(struct xl_step) + format.size + XL_BLOCK;
    return steps > 0 ? (size + 7) / 8 * 8 : 0;
}

static enum xl_argument_kind kind_of(enum xl_operand operand)
{
    switch (operand) {
    case XL_OPERAND_INT:
        return XL_ARGUMENT_INT;
    case XL_OPERAND_DOUBLE:
        return XL_ARGUMENT_DOUBLE;
    case XL_OPERAND_STRING:
        return XL_ARGUMENT_STRING;
    case XL_OPERAND_VIEW:
        return XL_ARGUMENT_VIEW;
    case XL_OPERAND_ERRNO:
        return XL_ARGUMENT_ERRNO;
    default:
        return XL_ARGUMENT_LONG;
    }
}

static enum xl_operation operation_for(const struct xl_spec *spec)
{
    const bool bare = spec->flags == 0 && spec->width == 0;
    const bool whole = spec->precision == XL_SPEC_NONE && spec->bits >= 32;
    const bool zero_padded = spec->flags == XL_FLAG_ZERO && spec->width >= 0 && spec->width <= 16;
    switch (spec->conversion) {
    case 'd':
    case 'i':
        if (bare && whole)
            return spec->bits == 32 ? XL_OP_INT : XL_OP_LONG;
        break;
    case 'u':
        if (bare && whole)
            return spec->bits == 32 ? XL_OP_UNSIGNED : XL_OP_UNSIGNED_LONG;
        break;
    case 'x':
        if ((bare || zero_padded) && whole)
            return spec->bits == 32 ? XL_OP_HEX : XL_OP_LONG_HEX;
        break;
    case 's': /* the log call has already applied the precision */
        if (bare)
            return spec->precision == XL_SPEC_STAR ? XL_OP_STAR_STRING : XL_OP_STRING;
        break;
    case 'f':
        if (bare && spec->precision >= 0 && spec->precision <= XL_FIXED_PRECISION)
            return XL_OP_FIXED;
        break;
    default:
        break;
    }
    return XL_OP_ANY;
}

static void compile_conversion(struct xl_step *step, const struct xl_parsed_spec *parsed,
                               struct xl_arguments *arguments)
{
    step->spec = parsed->spec;
    if (step->spec.conversion == 'f' && step->spec.precision == XL_SPEC_NONE)
        step->spec.precision = 6;
    step->operation = (uint8_t)operation_for(&step->spec);
    const enum xl_argument_kind kind = kind_of(parsed->operand);
    step->kind = (uint8_t)(kind == XL_ARGUMENT_VIEW    ? XL_ARGUMENT_STRING
                           : kind == XL_ARGUMENT_ERRNO ? XL_ARGUMENT_INT
                                                       : kind);

    for (size_t stars = count_stars(&step->spec); stars > 0; stars--)
        arguments->list[arguments->count++] = (struct xl_argument){XL_ARGUMENT_INT, XL_SPEC_NONE};
    /* The precision of a `{}` counts columns, which the log call leaves to the drain. */
    const bool has_limit = kind == XL_ARGUMENT_STRING && !(step->spec.flags & XL_FLAG_BRACES);
    arguments->list[arguments->count++] =
        (struct xl_argument){kind, has_limit ? step->spec.precision : XL_SPEC_NONE};
}

_Static_assert((int)XL_SPEC_NONE == XL_PRECISION_NONE && (int)XL_SPEC_STAR == XL_PRECISION_STAR,
               "a spec's precision is handed on as it is");

const struct xl_plan *xl_plan_compile(void *memory, struct xl_span format,
                                      struct xl_arguments *arguments)
{
    struct xl_plan *const plan = memory;
    struct xl_step *step = plan->steps;
    char *const literals = (char *)(step + count_steps(format));
    char *start = literals;
    char *end = xl_put(start, xl_take_literal(&format));
    arguments->count = 0;
    while (format.size > 0) {
        struct xl_parsed_spec parsed;
        xl_take_spec(&format, &parsed);
        if (parsed.operand == XL_OPERAND_NONE) {
            *end++ = '%';
        } else {
            step->literal_size = (uint16_t)(end - start);
            compile_conversion(step++, &parsed, arguments);
            start = end;
        }
        end = xl_put(end, xl_take_literal(&format));
    }
    *step = (struct xl_step){.literal_size = (uint16_t)(end - start), .operation = XL_OP_END};
    memset(end, 0, XL_BLOCK);

    plan->newline = end > start && end[-1] == '\n';
    const size_t checked = (size_t)(end - literals) - plan->newline;
    plan->plain = xl_scan((struct xl_span){literals, checked}, XL_STOP_QUOTES) == checked;
    plan->literals = literals;
    return plan;
}

bool xl_plan_check(const struct xl_plan *plan, struct xl_span arguments)
{
    size_t used = 0;
    for (const struct xl_step *step = plan->steps; step->operation != XL_OP_END; step++) {
        used += count_stars(&step->spec) * sizeof(int32_t);
        if (step->kind != XL_ARGUMENT_STRING) {
            used += step->kind == XL_ARGUMENT_INT ? sizeof(int32_t) : sizeof(int64_t);
            continue;
        }
        uint16_t size;
        if (used + sizeof size > arguments.size)
            return false;
        memcpy(&size, arguments.data + used, sizeof size);
        used += sizeof size + (size == XL_NULL_STRING ? 0 : size);
    }
    return used == arguments.size && used <= XL_PLAN_BODY_MAX;
}
