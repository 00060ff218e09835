/* Other tests are only as good as these helpers. */
#include "support/support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

Test(support, the_tally_tells_each_fault_apart)
{
    const char *const path = temp_path("faults");
    FILE *const file = fopen(path, "we");
    cr_assert(file);
    static const int numbers[] = {0, 2, 1, 2, 5};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        fprintf(file, NUMBERED(0, numbers[i], 30));
        fputc('\n', file);
    }
    fputs("numbered 0/3 30:abc\nlost 2 lines: why\nlost 1 line: why\n\nhello\n", file);
    fprintf(file, NUMBERED(0, 4, 0));
    fclose(file);

    const struct tally tally = tally_file(path, 1, 7);
    cr_assert_str_eq(describe_tally(tally),
                     text_of("4 seen, 3 missing, 3 reported lost, 1 repeated, 1 misplaced, 2 torn, "
                             "1 other; first misplaced: numbered 0/1 30:%s;",
                             padding(30)));
    cr_assert_not(is_accounted(tally));
}

static int speak_and_leave(void *context)
{
    puts(context);
    fputs("err", stderr);
    return 3;
}

Test(support, a_child_leaves_its_status_and_output)
{
    const struct child child = run_child(speak_and_leave, text_of("out"));
    assert_exited(child, 3);
    cr_assert_str_eq(child.out, "out\n");
    cr_assert_str_eq(child.err, "err");
    cr_assert_eq(access(temp_dir(), W_OK), 0);
    assert_killed(run_program(ARGV("sh", "-c", "kill -TERM $$")), SIGTERM);
    cr_assert_not(program_exists("no-such-program"));
}

Test(support, a_full_pipe_gives_up_its_newlines)
{
    cr_assert_geq(count_lines(finish_reading(make_full_pipe())), 4096);
}

Test(support, the_callers_environment_is_gone)
{
    cr_assert_null(getenv("CROSSLOG"));
    cr_assert_null(getenv("NO_COLOR"));
    cr_assert_null(getenv("JOURNAL_STREAM"));
    cr_assert_str_eq(getenv("TZ"), "UTC0");
}
