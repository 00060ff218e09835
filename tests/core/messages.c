/* One call makes one line, whatever its size and its bytes. */
#include "core/core.h"

#include "buffer/format.h"
#include "text/escape.h"

/* The same message by each way in. */
enum { WAYS = 3 };
static void log_each_way(const char *message)
{
    CROSSLOG_INFO("%s", message);
    crosslog_write(CROSSLOG_LEVEL_INFO, message, strlen(message));
    crosslog_printf(CROSSLOG_LEVEL_INFO, "%s", message);
}

static void check_each_way(FILE *expected, const char *message, const char *line)
{
    log_each_way(message);
    for (int way = 0; way < WAYS; way++)
        fprintf(expected, "%s\n", line);
}

/* `size` bytes: letters, then as many of this character as fit. */
static char *multibyte(const char *character, size_t size)
{
    const size_t width = strlen(character);
    char *const text = memset(lasting(size + 1), 'a', size % width);
    for (size_t at = size % width; at < size; at += width)
        stpcpy(text + at, character);
    return text;
}

TEST_MODES(messages, every_size_around_the_ends_of_pages_arrives_whole)
{
    open_log("mode=%s format=raw memory=32K", mode);
    FILE *const expected = open_expected();
    for (size_t pages = 0; pages <= 2; pages++) {
        const size_t end = pages * XL_PAGE_SIZE;
        for (size_t size = pages ? end - 200 : 0; size < end + 40; size++)
            check_each_way(expected, padding(size), padding(size));
    }
    assert_logged_as(expected);
}

TEST_MODES(messages, long_multibyte_text_arrives_whole_and_in_order)
{
    static const size_t sizes[] = {4095, 4096, 4097, 60000, 1, 65535, 65536};
    open_log("mode=%s format=raw", mode);
    FILE *const expected = open_expected();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *const text = multibyte("語", sizes[i]);
        check_each_way(expected, text, text);
    }
    assert_logged_as(expected);
}

TEST_MODES(messages, a_line_larger_than_the_pool_still_arrives)
{
    open_log("mode=%s format=raw memory=4K max_line=1M", mode);
    FILE *const expected = open_expected();
    const char *const text = multibyte("é", 1 << 20);
    check_each_way(expected, "before", "before");
    check_each_way(expected, text, text);
    check_each_way(expected, "after", "after");
    assert_logged_as(expected);
}

static void check_cuts(size_t max_line)
{
    static const char *const characters[] = {"a", "é", "語", "😀"};
    open_log("format=raw max_line=%zu", max_line);
    FILE *const expected = open_expected();
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        for (size_t over = 0; over <= 4; over++) {
            const char *const text = multibyte(characters[i], max_line + over);
            size_t kept = max_line;
            while ((text[kept] & 0xc0) == 0x80)
                kept--;
            check_each_way(expected, text,
                           over ? text_of("%.*s" XL_CUT_MARK, (int)kept, text) : text);
        }
    }
    assert_logged_as(expected);
}

Test(messages, a_longer_message_is_cut_between_characters_and_marked)
{
    check_cuts(65536);
}

Test(messages, a_small_limit_cuts_in_the_same_way)
{
    check_cuts(64);
}

Test(messages, a_wide_conversion_is_cut_too)
{
    open_log("format=raw max_line=100");
    for (int pass = 0; pass < 2; pass++)
        CROSSLOG_INFO("%-*d|", 1000000, 7);
    assert_logged(text_of("%-100d" XL_CUT_MARK "\n%-100d" XL_CUT_MARK "\n", 7, 7));
}

Test(messages, one_trailing_newline_is_dropped)
{
    open_log("format=raw");
    FILE *const expected = open_expected();
    check_each_way(expected, "one\n", "one");
    check_each_way(expected, "two\n\n", "two\\n");
    check_each_way(expected, "\n", "");
    CROSSLOG_INFO("in the format\n");
    fputs("in the format\n", expected);
    assert_logged_as(expected);
}

TEST_MODES(messages, an_argument_cannot_forge_a_line)
{
    open_log("mode=%s", mode);
    log_each_way("日志\r\n2026-01-01T00:00:00.000000Z FATAL [main] \x1b[2J\xc2\x85 end");
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, WAYS);
    for (size_t i = 0; i < lines.count; i++) {
        assert_contains(lines.at[i], "INFO  [main] 日志\\r\\n2026-");
        assert_contains(lines.at[i], " end");
        cr_assert_null(strpbrk(lines.at[i], "\r\x1b\xc2"));
    }
}

Test(messages, an_embedded_nul_is_escaped)
{
    open_log("format=raw");
    crosslog_write(CROSSLOG_LEVEL_INFO, "a\0b", 3);
    CROSSLOG_INFO("a%cb", '\0');
    crosslog_printf(CROSSLOG_LEVEL_INFO, "a%cb", '\0');
    assert_logged("a\\x00b\na\\x00b\na\\x00b\n");
}
