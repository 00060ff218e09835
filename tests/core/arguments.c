/* Arguments on their way through a page: what the macros capture must print as printf would. */
#include "core/core.h"

#include "buffer/format.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

static FILE *expected;

#define CHECK(format, ...)                                                                         \
    CROSSLOG_INFO(format, __VA_ARGS__);                                                            \
    fprintf(expected, format "\n", __VA_ARGS__)

static int ints[4];
static long longs[4];
static double reals[4];
static const char *strings[4];

static void draw_values(uint64_t *seed)
{
    for (int i = 0; i < 4; i++) {
        ints[i] = (int)random_next(seed);
        longs[i] = (long)random_next(seed);
        reals[i] = (int)random_next(seed) / 1024.0;
        strings[i] = padding(random_below(seed, random_below(seed, 8) ? 40 : 1500));
    }
}

/* Each checks its arguments alone, then with every way to go on to four of them. */
#define FROM_THREE(format, ...)                                                                    \
    CHECK(format, __VA_ARGS__);                                                                    \
    CHECK(format " %d", __VA_ARGS__, ints[3]);                                                     \
    CHECK(format " %ld", __VA_ARGS__, longs[3]);                                                   \
    CHECK(format " %f", __VA_ARGS__, reals[3]);                                                    \
    CHECK(format " %s", __VA_ARGS__, strings[3])
#define FROM_TWO(format, ...)                                                                      \
    CHECK(format, __VA_ARGS__);                                                                    \
    FROM_THREE(format " %d", __VA_ARGS__, ints[2]);                                                \
    FROM_THREE(format " %ld", __VA_ARGS__, longs[2]);                                              \
    FROM_THREE(format " %f", __VA_ARGS__, reals[2]);                                               \
    FROM_THREE(format " %s", __VA_ARGS__, strings[2])
#define FROM_ONE(name, format, value)                                                              \
    static void name(void)                                                                         \
    {                                                                                              \
        CHECK(format, value);                                                                      \
        FROM_TWO(format " %d", value, ints[1]);                                                    \
        FROM_TWO(format " %ld", value, longs[1]);                                                  \
        FROM_TWO(format " %f", value, reals[1]);                                                   \
        FROM_TWO(format " %s", value, strings[1]);                                                 \
    }

/* NOLINTBEGIN(readability-function-size) */
FROM_ONE(check_int_first, "%d", ints[0])
FROM_ONE(check_long_first, "%ld", longs[0])
FROM_ONE(check_double_first, "%f", reals[0])
FROM_ONE(check_string_first, "<%s>", strings[0])
/* NOLINTEND(readability-function-size) */

#define FOUR(array) (array)[0], (array)[1], (array)[2], (array)[3]
#define MIXED(i) ints[i], reals[i], strings[i], longs[i]
#define SIXTEEN_FORMAT "%d %f %s %ld %d %f %s %ld %d %f %s %ld %d %f %s %ld "
#define SIXTEEN MIXED(0), MIXED(1), MIXED(2), MIXED(3)

/* More than fit in registers, as many as a plan takes, and more than that. */
static void check_long_lists(void)
{
    CHECK("%d %d %d %d %ld", FOUR(ints), longs[0]);
    CHECK("%s %s %s %s %s %d", FOUR(strings), strings[0], ints[0]);
    CHECK("%f %f %f %f %g %g %g %g %e %d", FOUR(reals), FOUR(reals), reals[1], ints[0]);
    CHECK(SIXTEEN_FORMAT, SIXTEEN);
    CHECK(SIXTEEN_FORMAT SIXTEEN_FORMAT, SIXTEEN, SIXTEEN);
    CHECK(SIXTEEN_FORMAT SIXTEEN_FORMAT "%d", SIXTEEN, SIXTEEN, ints[0]);
}

static void check_other_conversions(void)
{
    const int width = ints[1] % 30;
    CHECK("%hhd %hu %c %#x 100%%", (signed char)ints[0], (unsigned short)ints[1], 'c',
          (unsigned)ints[2]);
    CHECK("%zu %lld %jd %td", (size_t)longs[0], (long long)longs[1], (intmax_t)longs[2],
          (ptrdiff_t)longs[3]);
    CHECK("%p %p", (const void *)strings[0], (void *)NULL);
    CHECK("%*d|%-*.*f|", width, ints[0], width, ints[2] % 9, reals[0]);
    CHECK("%.*s|%.5s|%20s|", width, strings[0], strings[1], strings[2]);
    CHECK("%Lf %a %ls", (long double)reals[0], reals[1], L"wide");
}

TEST_MODES(arguments, every_mix_of_types_prints_as_printf_would)
{
    open_log("mode=%s format=raw memory=32K", mode);
    expected = open_expected();
    uint64_t seed = 3;
    for (int round = 0; round < 40; round++) {
        draw_values(&seed);
        check_int_first();
        check_long_first();
        check_double_first();
        check_string_first();
        check_long_lists();
        check_other_conversions();
    }
    assert_logged_as(expected);
}

/* Each pass moves the end of the page one byte further into the records that follow. */
Test(arguments, a_record_can_meet_the_end_of_a_page_at_any_byte)
{
    open_log("mode=buffered format=raw");
    expected = open_expected();
    uint64_t seed = 4;
    for (size_t filler = XL_PAGE_SIZE - 350; filler < XL_PAGE_SIZE; filler++) {
        draw_values(&seed);
        for (int twice = 0; twice < 2; twice++) {
            CHECK("%s", padding(filler));
        }
        CHECK("%d", ints[0]);
        CHECK("%ld %f %d %ld", longs[0], reals[0], ints[1], longs[1]);
        CHECK("%s %ld", padding(9), longs[2]);
        CHECK("%d %s %f %s", ints[2], padding(33), reals[1], padding(1));
        CHECK("%d %d %d %d %.*s", FOUR(ints), 20, padding(26));
    }
    assert_logged_as(expected);
}

/* A site's first call takes another path than its later ones, so these tests log twice. */
#define TWICE(call)                                                                                \
    for (int pass = 0; pass < 2; pass++)                                                           \
    call

Test(arguments, a_null_string_prints_as_in_glibc)
{
    open_log("format=raw");
    const char *volatile nothing = NULL;
    TWICE(CROSSLOG_INFO("%s|%d", nothing, 1));
    TWICE(CROSSLOG_INFO("%.3s|%8s", nothing, nothing));
    assert_logged("(null)|1\n(null)|1\n|  (null)\n|  (null)\n");
}

Test(arguments, a_string_is_not_read_past_its_end_or_its_precision)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *const pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(pages + page, page, PROT_READ | PROT_WRITE), 0);
    char *const start = memset(pages + page, 'x', page);
    char *const end = start + page;

    open_log("format=raw");
    expected = open_expected();
    for (int size = 0; size < 100; size++) {
        end[-1] = 'x';
        CROSSLOG_INFO("%.*s|%.3s", size, end - size, end - 3);
        fprintf(expected, "%.*s|xxx\n", size, end - 100);
        end[-1] = start[size] = '\0';
        CHECK("%s|%s", end - 1 - size, start);
        start[size] = 'x';
    }
    assert_logged_as(expected);
}

TEST_MODES(arguments, strings_are_copied_by_the_call)
{
    open_log("mode=%s format=raw flush=1h", mode);
    for (int pass = 0; pass < 2; pass++) {
        char *const text = strdup("now %d");
        CROSSLOG_INFO("%s", text);
        crosslog_write(CROSSLOG_LEVEL_INFO, text, 3);
        crosslog_printf(CROSSLOG_LEVEL_INFO, "%s", text);
        explicit_bzero(text, strlen(text));
        free(text);
    }
    assert_logged("now %d\nnow\nnow %d\nnow %d\nnow\nnow %d\n");
}

/* %m and positions are not ISO C, and these tests are about them. */
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wformat"

Test(arguments, percent_m_is_the_errno_of_the_call)
{
    open_log("format=raw");
    static const int errors[] = {ENOENT, EPIPE};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        errno = errors[i];
        CROSSLOG_INFO("%d: %m", 1);
        crosslog_printf(CROSSLOG_LEVEL_INFO, "%m");
    }
    assert_logged("1: No such file or directory\nNo such file or directory\n"
                  "1: Broken pipe\nBroken pipe\n");
}

Test(arguments, positions_reorder)
{
    open_log("format=raw");
    TWICE(CROSSLOG_INFO("%2$s %1$d", 1, "two"));
    assert_logged("two 1\ntwo 1\n");
}

Test(arguments, percent_n_never_writes)
{
    open_log("format=raw");
    int count = -1;
    TWICE(CROSSLOG_INFO("ab%ncd %d", &count, 5));
    crosslog_printf(CROSSLOG_LEVEL_INFO, "ab%ncd %d", &count, 5);
    assert_logged("abcd 5\nabcd 5\nabcd 5\n");
    cr_assert_eq(count, -1);
}
