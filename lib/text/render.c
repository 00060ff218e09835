#include "text/render.h"

#include "text/format.h"

struct xl_position xl_convert_step(const struct xl_step *step, struct xl_message *message,
                                   const char *arguments, char *out)
{
    struct xl_spec spec = step->spec;
    if (spec.width == XL_SPEC_STAR)
        xl_spec_set_width(&spec, xl_take_int(&arguments));
    if (spec.precision == XL_SPEC_STAR)
        xl_spec_set_precision(&spec, xl_take_int(&arguments));

    const size_t used = (size_t)(out - message->start);
    struct xl_output output = {out, message->limit - XL_MIN(used, message->limit), 0};
    message->plain &= spec.fill == 0 || spec.fill == ' ';
    if (step->kind == XL_ARGUMENT_STRING || spec.conversion == 'm') {
        char spare[XL_ERROR_SPARE];
        const struct xl_span text = spec.conversion == 'm'
                                        ? xl_describe_error(xl_take_int(&arguments), spare)
                                        : xl_take_string(&arguments);
        message->plain &= xl_scan(text, XL_STOP_QUOTES) == text.size;
        xl_convert_string(&output, &spec, text);
    } else if (step->kind == XL_ARGUMENT_DOUBLE) {
        xl_convert_double(&output, &spec, xl_take_double(&arguments));
    } else {
        const int64_t value =
            step->kind == XL_ARGUMENT_INT ? xl_take_int(&arguments) : xl_take_long(&arguments);
        message->plain &= spec.conversion != 'c' || !xl_stops_at((char)value, XL_STOP_QUOTES);
        xl_convert_integer(&output, &spec, (uint64_t)value);
    }
    const size_t kept = XL_MIN(output.size, output.room);
    message->dropped += output.size - kept;
    return (struct xl_position){arguments, out + kept};
}

struct xl_rendered xl_plan_render(const struct xl_plan *plan, const char *arguments, char *out,
                                  size_t limit)
{
    return xl_plan_render_inline(plan, arguments, out, limit);
}
