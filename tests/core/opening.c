/* Open, set, flush and close, and what happens to lines outside them. */
#include "core/core.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <unistd.h>

static void assert_matches(const char *text, const char *pattern)
{
    regex_t regex;
    cr_assert_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    const bool matches = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    cr_assert(matches, "\"%s\" does not match %s", text, pattern);
}

#define STAMP "[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\\.[0-9]{6}Z"

static int log_with_defaults(void *unused)
{
    (void)unused;
    MUST(crosslog_open(NULL) == 0);
    CROSSLOG_DEBUG("hidden");
    CROSSLOG_INFO("shown %d", 1);
    return 0;
}

Test(opening, the_defaults_are_text_on_stderr_from_info_up)
{
    const struct child child = run_child(log_with_defaults, NULL);
    assert_exited(child, 0);
    assert_matches(child.err, "^" STAMP " INFO  \\[main\\] shown 1\n$");
    cr_assert_str_empty(child.out);
}

Test(opening, the_first_example_says_hello)
{
    const struct child child = run_program(ARGV(BUILD_ROOT "/examples/hello"));
    assert_exited(child, 0);
    assert_matches(child.out, "^" STAMP " INFO  \\[main\\] hello, world\n" STAMP
                              " WARN  \\[main\\] the disk is 93\\.5% full\n$");
}

Test(opening, a_second_open_fails_and_changes_nothing)
{
    open_log("format=raw");
    assert_fails(crosslog_open("format=json level=off"), EALREADY, "open");
    CROSSLOG_INFO("still raw");
    assert_logged("still raw\n");
}

Test(opening, a_failed_open_names_the_cause_and_leaves_no_trace)
{
    assert_fails(crosslog_open("level=off colour_scheme=dark"), EINVAL, "colour_scheme");
    assert_fails(crosslog_open("level=off mode=sideways"), EINVAL, "sideways");
    assert_contains(crosslog_error(), "background");
    const char *const path = "/dev/null/app.log";
    assert_fails(crosslog_open(text_of("level=off file='%s'", path)), ENOTDIR, path);
    assert_fails(crosslog_open(text_of("level=off file='%s'", temp_dir())), EISDIR, temp_dir());

    open_log("format=raw");
    CROSSLOG_INFO("open at last");
    assert_logged("open at last\n");
}

Test(opening, an_existing_file_is_appended_to)
{
    write_file(log_path(), "earlier\n");
    open_log("format=raw");
    CROSSLOG_INFO("later");
    assert_logged("earlier\nlater\n");
}

Test(opening, set_takes_values_unquoted_and_open_overrides_them)
{
    const char *const path = temp_path("it's a, \"log\"=1");
    assert_ok(crosslog_set("file", path));
    assert_ok(crosslog_set("format", "json"));
    assert_ok(crosslog_open("format=raw"));
    CROSSLOG_INFO("here");
    assert_ok(crosslog_close());
    cr_assert_str_eq(read_file(path, NULL), "here\n");
}

Test(opening, set_rejects_what_it_cannot_do)
{
    assert_fails(crosslog_set("speed", "high"), EINVAL, "speed");
    assert_fails(crosslog_set("level", "loud"), EINVAL, "loud");
    assert_fails(crosslog_set("format", NULL), EINVAL, "format");
    cr_assert_eq(crosslog_set(NULL, "raw"), -EINVAL);
    open_log("format=raw");
    assert_fails(crosslog_set("format", "json"), EBUSY, "format");
    assert_fails(crosslog_set("speed", "high"), EINVAL, "speed");
    CROSSLOG_INFO("unchanged");
    assert_logged("unchanged\n");
}

Test(opening, the_environment_overrides_key_by_key)
{
    setenv("CROSSLOG", "level=debug", 1);
    assert_ok(crosslog_set("level", "fatal"));
    open_log("format=raw level=error");
    CROSSLOG_TRACE("hidden");
    CROSSLOG_DEBUG("shown");
    assert_logged("shown\n");
}

static void fail_differently(int number, void *unused)
{
    (void)number, (void)unused;
    MUST(!strstr(crosslog_error(), "mine"));
    MUST(crosslog_set("theirs", "1") < 0);
    MUST(strstr(crosslog_error(), "theirs"));
}

Test(opening, each_thread_keeps_its_own_error_until_its_next)
{
    cr_assert_not_null(crosslog_error());
    assert_fails(crosslog_set("mine", "1"), EINVAL, "mine");
    run_team(1, fail_differently, NULL);
    assert_ok(crosslog_set("level", "info"));
    assert_contains(crosslog_error(), "mine");
}

Test(opening, a_closed_log_can_be_flushed_and_closed)
{
    assert_ok(crosslog_flush(0));
    assert_ok(crosslog_close());
    open_log("format=raw");
    assert_ok(crosslog_close());
    assert_ok(crosslog_flush(-1));
    assert_ok(crosslog_close());
}

static int log_around_the_log(void *mode)
{
    for (int step = 0; step < 3; step++) {
        if (step == 1)
            open_log("mode=%s format=raw", (const char *)mode);
        CROSSLOG_INFO("step %d", step);
        CROSSLOG_DEBUG("hidden");
        crosslog_write(CROSSLOG_LEVEL_WARN, "text", 4);
        if (step == 1)
            MUST(crosslog_close() == 0);
    }
    _exit(0); /* so that only what went straight out is seen */
}

TEST_MODES(opening, lines_outside_the_log_go_straight_to_stderr)
{
    const char *const path = log_path();
    const struct child child = run_child(log_around_the_log, text_of("%s", mode));
    assert_exited(child, 0);
    assert_matches(child.err, "^(" STAMP " INFO  \\[main\\] step [02]\n" STAMP
                              " WARN  \\[main\\] text\n){2}$");
    cr_assert_str_eq(read_file(path, NULL), "step 1\ntext\n");
}

Test(opening, close_forgets_settings_and_levels)
{
    assert_ok(crosslog_set("format", "json"));
    open_log("level=error");
    assert_ok(crosslog_close());
    open_log("mode=auto");
    CROSSLOG_INFO("plain");
    assert_matches(logged_lines().at[0], "^" STAMP " INFO  \\[main\\] plain$");
}

struct relay {
    pthread_barrier_t barrier;
    long rounds;
};

enum { RUNNERS = 3, LINES_A_ROUND = 150 };

static void log_each_round(int writer, void *context)
{
    struct relay *const relay = context;
    for (long round = 0; round < relay->rounds; round++) {
        pthread_barrier_wait(&relay->barrier);
        log_numbered(writer, round * LINES_A_ROUND, (round + 1) * LINES_A_ROUND);
        pthread_barrier_wait(&relay->barrier);
    }
}

Test(opening, threads_and_call_sites_outlive_many_opens)
{
    static const char *const modes[] = {"background", "buffered", "unbuffered", "loop"};
    static const char *const memories[] = {"4K", "64K", "4M"};
    struct relay relay = {.rounds = 48};
    pthread_barrier_init(&relay.barrier, NULL, RUNNERS + 1);
    struct team *const team = start_team(RUNNERS, log_each_round, &relay);

    uint64_t seed = 1;
    size_t descriptors = 0;
    for (long round = 0; round < relay.rounds; round++) {
        open_log("mode=%s memory=%s clock=%s", modes[round ? random_below(&seed, 4) : 0],
                 memories[random_below(&seed, 3)], random_below(&seed, 2) ? "auto" : "system");
        pthread_barrier_wait(&relay.barrier);
        pthread_barrier_wait(&relay.barrier);
        assert_ok(crosslog_close());
        cr_assert_eq(log_stats().accepted, RUNNERS * LINES_A_ROUND);
        cr_assert_eq(log_stats().written, RUNNERS * LINES_A_ROUND);
        if (round == 0)
            descriptors = count_descriptors(getpid());
    }
    join_team(team);
    cr_assert_leq(count_descriptors(getpid()), descriptors);
    assert_complete(tally_file(log_path(), RUNNERS, relay.rounds * LINES_A_ROUND));
}

static void open_at_once(int number, void *opened)
{
    const int result = crosslog_open(text_of("file='%s'", log_path()));
    MUST(result == 0 || result == -EALREADY);
    atomic_fetch_add((atomic_int *)opened, result == 0);
    log_numbered(number, 0, 10);
}

Test(opening, of_many_threads_that_open_one_succeeds)
{
    const char *const path = log_path();
    atomic_int opened = 0;
    run_team(8, open_at_once, &opened);
    cr_assert_eq(opened, 1);
    assert_ok(crosslog_close());
    assert_complete(tally_file(path, 8, 10));
}

static int leave_without_closing(void *mode)
{
    open_log("mode=%s flush=1h", (const char *)mode);
    run_team(3, log_share, &(long){500});
    log_numbered(3, 0, 500);
    return 0;
}

TEST_MODES(opening, exit_and_thread_exit_lose_nothing)
{
    const char *const path = log_path();
    assert_exited(run_child(leave_without_closing, text_of("%s", mode)), 0);
    assert_complete(tally_file(path, 4, 500));
}
