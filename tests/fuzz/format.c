/* A format, a NUL, and bytes for its arguments: a plan has to stay within its room. */
#include "fuzz/line.h"

#include "text/scan.h"

/* Makes the bytes fit the plan, as random ones seldom would. */
static size_t store_arguments(char *out, const struct xl_arguments *arguments, struct xl_span bytes)
{
    char *end = out;
    memcpy(out, bytes.data, XL_MIN(bytes.size, XL_PLAN_BODY_MAX));
    for (size_t i = 0; i < arguments->count; i++) {
        const enum xl_argument_kind kind = arguments->list[i].kind;
        if (kind != XL_ARGUMENT_STRING && kind != XL_ARGUMENT_VIEW) {
            end += kind == XL_ARGUMENT_INT || kind == XL_ARGUMENT_ERRNO ? 4 : 8;
            continue;
        }
        const uint16_t size = (uint8_t)*end == UINT8_MAX ? XL_NULL_STRING : (uint8_t)*end % 100;
        memcpy(end, &size, sizeof size);
        end += sizeof size + (size == XL_NULL_STRING ? 0 : size);
    }
    return (size_t)(end - out);
}

static void render(const struct xl_plan *plan, struct xl_span body)
{
    enum { SHORT = 20, LONG = 2000 };
    char *const arguments = copy_of(body.data, body.size, XL_BLOCK);
    char *const part = malloc(SHORT + XL_PLAN_OVERRUN);
    char *const whole = malloc(LONG + XL_PLAN_OVERRUN);
    const size_t size = xl_plan_render(plan, arguments, whole, LONG).size;
    CHECK(xl_plan_render(plan, arguments, part, SHORT).size == size);
    CHECK(memcmp(part, whole, XL_MIN(size, SHORT)) == 0);
    free(whole);
    free(part);
    free(arguments);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t format_size = strnlen((const char *)data, size);
    const size_t skipped = XL_MIN(format_size + 1, size);
    const struct xl_span rest = {(const char *)data + skipped, size - skipped};
    char *const text = copy_of(data, format_size, 0);
    const struct xl_span format = {text, format_size};
    const size_t plan_size = xl_plan_size(format);
    if (plan_size > 0) {
        void *const memory = malloc(plan_size);
        struct xl_arguments arguments;
        const struct xl_plan *const plan = xl_plan_compile(memory, format, &arguments);
        if (xl_plan_check(plan, rest))
            render(plan, rest);
        char stored[XL_PLAN_BODY_MAX] = {0};
        const struct xl_span body = {stored, store_arguments(stored, &arguments, rest)};
        CHECK(xl_plan_check(plan, body));
        render(plan, body);
        free(memory);
    }
    free(text);
    return 0;
}
