/* Plans and the two formatters, against the C library's snprintf(). */
#include "support/support.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <wchar.h>

#include "text/format.h"
#include "text/sample.h"
#include "text/scan.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

typedef size_t formatter(char *out, size_t size, const char *format, va_list values);

/* No format attribute, so that tests can pass what a compiler would warn of. */
static size_t run(formatter *function, char *out, size_t size, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const size_t length = function(out, size, format, values);
    va_end(values);
    return length;
}

static const char *formatted(formatter *function, const char *format, ...)
{
    char *const out = lasting(256);
    va_list values;
    va_start(values, format);
    const size_t length = function(out, 255, format, values);
    va_end(values);
    MUST(length < 255);
    out[length] = '\0';
    return out;
}

static size_t by_libc(char *out, size_t size, const char *format, va_list values)
{
    return (size_t)vsnprintf(out, size, format, values);
}

static void compare(const struct sample *sample, struct xl_span expected, const char *got,
                    size_t size, size_t limit)
{
    const size_t kept = XL_MIN(size, limit);
    if (size != expected.size || memcmp(got, expected.data, kept) != 0)
        cr_assert_fail("\"%s\" with %a gave \"%.*s\" (%zu), not \"%s\"", sample->format,
                       sample->reals[0], (int)kept, got, size, expected.data);
}

Test(printf, plans_and_the_safe_formatter_match_snprintf)
{
    static char got[SAMPLE_SIZE + XL_PLAN_OVERRUN];
    uint64_t state = 1;
    for (int round = 0; round < 150000; round++) {
        const struct sample sample = random_sample(random_next(&state), &state);
        char text[SAMPLE_SIZE];
        const struct xl_span expected = print_sample(text, &sample);
        const size_t limit = round % 4 ? SAMPLE_SIZE : random_below(&state, 80);

        struct xl_span body;
        const struct xl_plan *const plan = capture_sample(&sample, &body);
        MUST(xl_plan_check(plan, body));
        const struct xl_rendered rendered = xl_plan_render(plan, body.data, got, limit);
        compare(&sample, expected, got, rendered.size, limit);
        const size_t plain = xl_scan_bytes(text, expected.size, XL_STOP_QUOTES);
        MUST(!rendered.plain || plain == expected.size || strcmp(text + plain, "\n") == 0);

        memset(got, '?', XL_MIN(expected.size, limit));
        got[limit] = '!';
        compare(&sample, expected, got,
                run(xl_vformat, got, limit, sample.format, SAMPLE_VALUES(sample)), limit);
        MUST(got[limit] == '!');
    }
}

Test(printf, the_longest_expansions_are_exact)
{
    static const double values[] = {0x1p-1074, 0x1.fffffffffffffp-1022, 0x1.fffffffffffffp+1023};
    static const char *const formats[] = {"%.1100f", "%.800e", "%.800g", "%#.800g"};
    for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(formats); i++) {
        struct sample sample = {.reals = {values[i % COUNT_OF(values)]}};
        snprintf(sample.format, sizeof sample.format, "%s", formats[i / COUNT_OF(values)]);
        char expected[SAMPLE_SIZE];
        char got[SAMPLE_SIZE];
        compare(&sample, print_sample(expected, &sample), got,
                run(xl_vformat, got, sizeof got, sample.format, sample.reals[0]), sizeof got);
    }
}

Test(printf, huge_widths_are_counted_and_not_written)
{
    char out[9] = {0};
    cr_assert_eq(run(xl_vformat, out, 8, "%2000000000d%*d", 1, INT_MIN, 2), 2000000000UL + INT_MAX);
    cr_assert_str_eq(out, "        ");
    cr_assert_eq(run(xl_format_libc, out, 8, "%.*f", INT_MAX, 0.25), INT_MAX + 2UL);
    cr_assert_str_eq(out, "0.250000");
}

Test(printf, plans_leave_the_rest_to_the_caller)
{
    static const char *const formats[] = {
        "%#m", "%n", "%Lf", "%a", "%1$d", "%*2$d", "%ls", "%lc", "%y", "%", "%5%", "%9999999999d",
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        cr_assert_eq(xl_plan_size(xl_span_of(formats[i])), 0, "%s", formats[i]);

    char many[2 * XL_PLAN_ARGUMENTS + 2];
    for (size_t i = 0; i < sizeof many; i++)
        many[i] = "%d"[i % 2];
    cr_assert_gt(xl_plan_size((struct xl_span){many, sizeof many - 2}), 0);
    cr_assert_eq(xl_plan_size((struct xl_span){many, sizeof many}), 0);
    cr_assert_eq(xl_plan_size(xl_span_of(padding(XL_PLAN_FORMAT_MAX + 1))), 0);
}

Test(printf, a_plan_rejects_arguments_of_any_other_size)
{
    const struct sample sample = {"%*d %s %s %f", {4, 7, (long)"text", 0}, {1.5}};
    struct xl_span body;
    const struct xl_plan *const plan = capture_sample(&sample, &body);
    for (size_t size = 0; size < body.size + 8; size++)
        cr_assert_eq(xl_plan_check(plan, (struct xl_span){body.data, size}), size == body.size);
}

#define ASSERT_AS_LIBC(...)                                                                        \
    cr_assert_str_eq(formatted(xl_format_libc, __VA_ARGS__), formatted(by_libc, __VA_ARGS__))

Test(printf, unusual_formats_give_the_bytes_of_libc)
{
    ASSERT_AS_LIBC("%Lf %a %d", 1.25L, 0.1, 3);
    ASSERT_AS_LIBC("%2$s %1$*3$d", 5, "first", 4);
    ASSERT_AS_LIBC("[%8ls] [%-4.2ls] [%3lc] %ls", L"wide", L"wide", L'w', NULL);
    ASSERT_AS_LIBC("%qd %Ld %zu", -1LL, LLONG_MIN, SIZE_MAX);
    for (int error = -2; error < 140; error++) {
        char got[128] = {0};
        char expected[128];
        errno = error;
        run(xl_vformat, got, sizeof got, "%m|%.4m|%30m");
        cr_assert_eq(errno, error);
        errno = error;
        run(by_libc, expected, sizeof expected, "%m|%.4m|%30m");
        cr_assert_str_eq(got, expected);
    }
}

Test(printf, libc_fills_the_room_to_its_last_byte)
{
    char out[7] = "??????";
    cr_assert_eq(run(xl_format_libc, out, 5, "%Lf", 1.25L), 8);
    cr_assert_str_eq(out, "1.250?");
    cr_assert_eq(run(xl_format_libc, NULL, 0, "%Lf", 1.25L), 8);
}

Test(printf, percent_n_never_writes)
{
    void *const locked = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static const char *const lengths[] = {"", "hh", "h", "l", "ll", "L", "q", "j", "z", "Z", "t"};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const char *const length = lengths[i];
        cr_assert_str_eq(formatted(xl_vformat, text_of("a%%%sn%%d", length), locked, 1), "a1");
        cr_assert_str_eq(
            formatted(xl_format_libc, text_of("%%-*.*%sn%%.1Lf%%d", length), 0, 0, locked, 0.5L, 2),
            "0.52");
        cr_assert_str_eq(formatted(xl_format_libc, text_of("%%2$%sn%%1$d", length), 3, locked),
                         "3");
    }
    cr_assert_str_eq(formatted(xl_format_libc, "%%n %a", 1.0), "%n 0x1p+0");
}

Test(printf, wide_text_becomes_utf8)
{
    cr_assert_str_eq(formatted(xl_format_libc, "%ls %lc %.4ls|%d", L"日本", L'é', L"日本", 7),
                     "日本 é 日|7");
    cr_assert_str_eq(formatted(xl_format_libc, "%ls %Lf %d", L"日本", 1.0L, 7), "日本 %Lf 7");
}

Test(printf, the_safe_formatter_shows_what_it_cannot_convert)
{
    cr_assert_str_eq(formatted(xl_vformat, "%Lf %a %y %d %.1f %", 1.0L, 2.0, 3, 4.0),
                     "%Lf %a %y 3 4.0 %");
    cr_assert_str_eq(formatted(xl_vformat, "%d %2$s %s", 1, "x"), "1 %2$s %s");
}
