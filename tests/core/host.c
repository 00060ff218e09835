/* The host's errno and locale are its own. */
#include "core/core.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEPS_ERRNO(call)                                                                          \
    errno = EDOM;                                                                                  \
    call;                                                                                          \
    MUST(errno == EDOM)

static void log_every_way(int number, void *unused)
{
    (void)number, (void)unused;
    for (int n = 0; n < 200; n++) {
        KEEPS_ERRNO(CROSSLOG_INFO("%d %s", n, padding(100)));
    }
    KEEPS_ERRNO(CROSSLOG_INFO("%s", padding(20000)));
    KEEPS_ERRNO(CROSSLOG_INFO("%Lf %ls", 1.0L, L"\xd800"));
    KEEPS_ERRNO(CROSSLOG_ERROR("error"));
    KEEPS_ERRNO(CROSSLOG_FATAL("fatal"));
    KEEPS_ERRNO(crosslog_write(CROSSLOG_LEVEL_INFO, "text", 4));
    KEEPS_ERRNO(crosslog_printf(CROSSLOG_LEVEL_INFO, "%d", 1));
    KEEPS_ERRNO(crosslog_emergency(CROSSLOG_LEVEL_INFO, "%d", 1));
    KEEPS_ERRNO(crosslog_flush(-1));
}

static int call_everything(void *mode)
{
    const char *const files[] = {log_path(), "/dev/full", temp_path("missing/app.log")};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *const settings =
            text_of("mode=%s memory=8K file='%s'", (const char *)mode, files[i]);
        KEEPS_ERRNO(crosslog_set("memory", "99999999999999999999999"));
        KEEPS_ERRNO(crosslog_open(settings));
        KEEPS_ERRNO(crosslog_error());
        log_every_way(0, NULL);
        run_team(1, log_every_way, NULL);
        KEEPS_ERRNO(crosslog_sync(-1));
        KEEPS_ERRNO(crosslog_close());
    }
    return 0;
}

TEST_MODES(host, errno_is_kept_whether_the_sink_works_or_not)
{
    assert_exited(run_child(call_everything, text_of("%s", mode)), 0);
}

/* A locale that defines numbers alone needs none of the system's locale sources. */
static void use_a_decimal_comma(void)
{
    require_program("localedef");
    const char *const charmap = temp_path("charmap");
    write_file(charmap, "<escape_char> /\nCHARMAP\n<U0000>..<U007F> /x00\nEND CHARMAP\n");
    const char *const source = temp_path("source");
    write_file(source, "LC_NUMERIC\n"
                       "decimal_point \",\"\n"
                       "thousands_sep \".\"\n"
                       "grouping 3\n"
                       "END LC_NUMERIC\n");
    /* It warns of the other categories, and exits with 1. */
    const struct child child =
        run_program(ARGV("localedef", "-c", "-f", charmap, "-i", source, temp_path("comma")));
    setenv("LOCPATH", temp_dir(), 1);
    cr_assert(setlocale(LC_NUMERIC, "comma"), "%s", describe_child(child));
}

Test(host, a_decimal_comma_changes_nothing_and_is_kept)
{
    use_a_decimal_comma();
    open_log("format=raw flush=0.05s");
    for (int pass = 0; pass < 2; pass++) {
        CROSSLOG_INFO("%.2f %g", 1234.5, 0.25);
        CROSSLOG_INFO("%.2Lf %a", 1234.5L, 1.5);
    }
    crosslog_printf(CROSSLOG_LEVEL_INFO, "%.2f %.1Le", 1234.5, 1.5L);
    assert_logged("1234.50 0.25\n1234.50 0x1.8p+0\n"
                  "1234.50 0.25\n1234.50 0x1.8p+0\n"
                  "1234.50 1.5e+00\n");
    cr_assert_str_eq(text_of("%.1f", 1.5), "1,5");
}
