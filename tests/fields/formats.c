/* Messages through the public calls, against snprintf(). */
#include "fields/expect.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <wchar.h>

#include "text/reference.h"
#include "text/sample.h"

static const char *shown(struct xl_span printed, size_t max_line)
{
    return reference_message(lasting(6 * printed.size + 16), printed, max_line, AS_TEXT).data;
}

static void assert_lines(const char *const *expected, size_t count)
{
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(lines.at[i], expected[i]) != 0)
            cr_assert_fail("line %zu is \"%s\", not \"%s\"", i, lines.at[i], expected[i]);
    }
}

/* Logs what snprintf() gives by way of a macro, and keeps what should come of it. */
#define LOG_AND_EXPECT(...)                                                                        \
    do {                                                                                           \
        char text[SAMPLE_SIZE];                                                                    \
        errno = ENOENT;                                                                            \
        const int size = snprintf(text, sizeof text, __VA_ARGS__);                                 \
        errno = ENOENT;                                                                            \
        CROSSLOG_INFO(__VA_ARGS__);                                                                \
        expected[count++] = shown((struct xl_span){text, (size_t)size}, SAMPLE_SIZE);              \
    } while (0)

Test(formats, the_macros_match_snprintf)
{
    enum { ROUNDS = 1000 };
    static const char *expected[7 * ROUNDS];
    size_t count = 0;
    uint64_t state = 8;
    open_log("format=raw");
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t n = random_integer(&state);
        const double x = random_double(&state);
        char s[48];
        s[random_bytes(s, sizeof s - 1, &state).size] = '\0';
        const int star = (int)random_below(&state, 40) - 10;
        LOG_AND_EXPECT("request id=%ld user=%s status=%d took %.3f ms", (long)n, s, (int)n, x);
        LOG_AND_EXPECT("%u %zu %hhd %#llx %08x %c", (unsigned)n, n, (char)n, (unsigned long long)n,
                       (unsigned)n, (char)n);
        LOG_AND_EXPECT("%*d|%-*s|%.*s|%.*e\n", star, (int)n, star, s, star, s, star, x);
        LOG_AND_EXPECT("%p %g %+10.2f 100%%", (void *)n, x, x);
        LOG_AND_EXPECT("%f %f %f %f %f %f %f %f %e %d", x, x, x, x, x, x, x, x, x, star);
        LOG_AND_EXPECT("%Lg %a %ls %s", (long double)x, x, L"wide", s);
        LOG_AND_EXPECT("%s", s);
    }
    assert_lines(expected, count);
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* A macro needs a literal, so this makes the site and the call that one would. */
static void compare_random_formats(size_t max_line, uint64_t seed)
{
    enum { SITES = 1500, CALLS = 3 };
    static const char *expected[2 * SITES * CALLS];
    size_t count = 0;
    uint64_t state = seed;
    open_log("format=raw max_line=%zu", max_line);
    for (int i = 0; i < SITES; i++) {
        struct crosslog_site_v2 *const site = lasting(sizeof *site);
        *site = (struct crosslog_site_v2){
            .entry = crosslog_log_v2, .line = i, .level = CROSSLOG_LEVEL_INFO};
        const uint64_t shape = random_next(&state);
        for (int call = 0; call < CALLS; call++) {
            const struct sample sample = random_sample(shape, &state);
            char text[SAMPLE_SIZE];
            site->entry(site, &crosslog_root_gate_v2, sample.format, SAMPLE_VALUES(sample));
            crosslog_printf(CROSSLOG_LEVEL_INFO, sample.format, SAMPLE_VALUES(sample));
            expected[count] = expected[count + 1] = shown(print_sample(text, &sample), max_line);
            count += 2;
        }
    }
    assert_lines(expected, count);
}

Test(formats, random_formats_match_snprintf)
{
    compare_random_formats(SAMPLE_SIZE, 9);
}

Test(formats, random_formats_are_cut_alike_on_every_path)
{
    compare_random_formats(64, 10);
}

#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wpedantic"

Test(formats, odd_ones_keep_their_lines)
{
    int untouched = -1;
    open_log("format=raw max_line=64");
    errno = ENOENT;
    CROSSLOG_INFO("%m");
    CROSSLOG_INFO("a%nb", &untouched);
    crosslog_printf(CROSSLOG_LEVEL_INFO, "%2$n%1$d", 3, &untouched);
    CROSSLOG_INFO("%ls", L"日本");
    CROSSLOG_INFO("%0*d", INT_MAX / 2, 0);
    cr_assert_eq(untouched, -1);
    assert_log(text_of("No such file or directory\nab\n3\n日本\n%064d...[cut]\n", 0));
}
