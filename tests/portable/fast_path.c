/*
 * Shows that log calls take the fast path, by counting the steps that the testing build reports.
 * Silent, and exits with 0, when all is well. Exits with 77 where there is no fast path.
 */
#include "support/plain.h"

#include "os/hooks.h"
#include "os/time.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SKIPPED = 77 };

/* Enough for the smallest record to fill five pages. */
enum { CALLS = 3000 };

/*
 * With these no timer runs the flusher, and far less than a quarter of the pool is used. A spool
 * starts with the pages of one longest line, and it takes a slow call to add more.
 */
#define SETTINGS "flush=1h memory=16M max_line=256K pattern='{logger}: {message} {fields}'"

static _Thread_local long slow_calls, pages_turned;

static void count_step(const char *name)
{
    slow_calls += strcmp(name, "publish: slow path") == 0;
    pages_turned += strcmp(name, "publish: page turned") == 0;
}

/* The calls. Each logs its line number `n`, and returns the text that is due in the file. */

static const char *word(int n)
{
    static const char *const words[] = {"a", "short", "a-string-that-is-longer-than-two-vectors"};
    return words[(size_t)n % COUNT_OF(words)];
}

static long wide(int n)
{
    return n * -5000000011L;
}

#define DEFINE_CALL(name, ...)                                                                     \
    static const char *name(int n)                                                                 \
    {                                                                                              \
        (void)n;                                                                                   \
        CROSSLOG_INFO(__VA_ARGS__);                                                                \
        return text_of(__VA_ARGS__);                                                               \
    }

DEFINE_CALL(no_arguments, "no arguments")
DEFINE_CALL(one_int, "%d", -n)
DEFINE_CALL(one_long, "%ld", wide(n))
DEFINE_CALL(one_double, "%.2f", n / 4.0)
DEFINE_CALL(one_string, "%s", word(n))
DEFINE_CALL(two_arguments, "%s %d", word(n), n)
DEFINE_CALL(three_arguments, "%.2f %ld %s", n / 4.0, wide(n), word(n))
DEFINE_CALL(four_arguments, "%d %ld %.2f %s", n, wide(n), n / 4.0, word(n))
DEFINE_CALL(five_arguments, "%d %s %ld %.2f %d", n, word(n), wide(n), n / 4.0, -n)
DEFINE_CALL(nine_arguments, "%d %d %d %ld %ld %s %s %.2f %d", n, n + 1, n + 2, wide(n), wide(n + 1),
            word(n), word(n + 1), n / 4.0, -n)
DEFINE_CALL(string_with_precision, "<%.*s>", n % 8, word(n))

static const char *named_logger(int n)
{
    static struct crosslog_logger logger = CROSSLOG_LOGGER("net.tls");
    CROSSLOG_LOG(&logger, WARN, "%d", n);
    return text_of("net.tls: %d", n);
}

static const char *with_fields(int n)
{
    CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_int("id", wide(n)), crosslog_str("word", word(n))),
                      "%d", n);
    return text_of("%d id=%ld word=%s", n, wide(n), word(n));
}

static const char *plain_write(int n)
{
    const char *const text = text_of("%d %s", n, word(n));
    crosslog_write(CROSSLOG_LEVEL_INFO, text, strlen(text));
    return text;
}

static const char *error_macro(int n)
{
    CROSSLOG_ERROR("%d", n);
    return text_of("%d", n);
}

static const char *error_write(int n)
{
    const char *const text = text_of("%d", n);
    crosslog_write(CROSSLOG_LEVEL_ERROR, text, strlen(text));
    return text;
}

struct call {
    const char *name;
    const char *(*log)(int n);
};

static const struct call fast_calls[] = {
    {"no arguments", no_arguments},
    {"an int", one_int},
    {"a long", one_long},
    {"a double", one_double},
    {"a string", one_string},
    {"two arguments", two_arguments},
    {"three arguments", three_arguments},
    {"four arguments", four_arguments},
    {"five arguments", five_arguments},
    {"nine arguments", nine_arguments},
    {"a string with a precision", string_with_precision},
    {"a named logger", named_logger},
    {"fields", with_fields},
    {"crosslog_write", plain_write},
};

static const struct call error_calls[] = {
    {"CROSSLOG_ERROR", error_macro},
    {"crosslog_write at ERROR", error_write},
};

/* The checks */

/* What happened in the calls after the first. */
struct counts {
    long slow_calls, pages_turned, writes;
    /* The most calls that can have come over 2^32 ticks after their page began. */
    long overflows;
};

/* Makes a first call and `count` more on a new log, and checks the lines in the file. */
static struct counts run(const char *mode, struct call call, int count)
{
    const char **const expected = lasting((size_t)(count + 1) * sizeof *expected);
    const uint64_t started = xl_cycles();
    unlink(log_path());
    open_log("mode=%s " SETTINGS, mode);
    expected[0] = call.log(0);
    /* That line has spent the budget, so the next turns the log busy. */
    int first = 1;
    if (strcmp(mode, "auto") == 0)
        expected[first++] = call.log(1);

    const uint64_t writes_before = log_stats().writes;
    slow_calls = pages_turned = 0;
    for (int n = first; n <= count; n++)
        expected[n] = call.log(n);
    const struct counts counts = {
        .slow_calls = slow_calls,
        .pages_turned = pages_turned,
        .writes = (long)(log_stats().writes - writes_before),
        .overflows = (long)((xl_cycles() - started) >> 32),
    };

    const struct lines lines = logged_lines();
    MUST(crosslog_close() == 0);
    if (lines.count != (size_t)count + 1)
        die("mode=%s, %s: %zu lines, not %d", mode, call.name, lines.count, count + 1);
    for (int n = 0; n <= count; n++) {
        if (strcmp(lines.at[n], expected[n]) != 0)
            die("mode=%s, %s: line %d is \"%s\", not \"%s\"", mode, call.name, n, lines.at[n],
                expected[n]);
    }
    return counts;
}

static void expect_fast(const char *mode, struct call call)
{
    const struct counts counts = run(mode, call, CALLS);
    const bool buffered = strcmp(mode, "buffered") == 0;

    /* A buffered call that fills its page is slow, and writes. A page holds well over 20 lines. */
    const long full_pages = buffered ? XL_MIN(counts.writes, CALLS / 20) : 0;
    /*
     * The flusher runs when it starts and when the first line wakes it. Each time it may find no
     * line and prepare to go idle, which makes one call slow.
     */
    const long idle_passes = strcmp(mode, "background") == 0 || strcmp(mode, "auto") == 0 ? 2 : 0;
    const long allowed = full_pages + idle_passes + counts.overflows;
    if (counts.slow_calls > allowed)
        die("mode=%s, %s: %ld of %d calls took the slow path, and at most %ld may", mode, call.name,
            counts.slow_calls, CALLS, allowed);
    /* Otherwise the calls that may be slow could have turned every page. */
    const bool must_turn = !buffered && counts.overflows < 2;
    if (must_turn && counts.pages_turned == 0)
        die("mode=%s, %s: the fast path turned no page", mode, call.name);
}

static void expect_slow(const char *mode, struct call call)
{
    enum { FEW = 20 };
    const struct counts counts = run(mode, call, FEW);
    if (counts.slow_calls != FEW)
        die("mode=%s, %s: %ld of %d calls took the slow path, and all must", mode, call.name,
            counts.slow_calls, FEW);
}

int main(void)
{
    static const char *const modes[] = {"background", "buffered", "loop"};
    if (!xl_cycles_are_steady()) {
        fputs("There is no fast path: the kernel keeps no time by the cycle counter.\n", stderr);
        return SKIPPED;
    }
    clean_environment();
    xl_hooks.step = count_step;

    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        for (size_t i = 0; i < COUNT_OF(fast_calls); i++)
            expect_fast(modes[mode], fast_calls[i]);
        for (size_t i = 0; i < COUNT_OF(error_calls); i++)
            expect_slow(modes[mode], error_calls[i]);
    }
    xl_hooks.write_cost_ns = XL_SECOND;
    for (size_t i = 0; i < COUNT_OF(fast_calls); i++)
        expect_fast("auto", fast_calls[i]);
    for (size_t i = 0; i < COUNT_OF(fast_calls); i++)
        expect_slow("unbuffered", fast_calls[i]);
    return 0;
}
