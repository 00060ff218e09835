/* A drain that skips a callback leaves that sink's lines in the spool. */
#include "signals/fixture.h"
#include "spool/victims.h"
#include "support/support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* A few lines fit in a page. Many are more than a batch, and a flood is more than a backlog. */
enum { FEW = 20, MANY = 8000, FLOOD = 100000 };

struct scenario {
    const char *mode;
    long lines;
    bool has_file;
    void (*end)(void);
    int signal;                           /* that it dies of, or 0 */
    long emergency_lines, emergency_size; /* of writer 1, after the others */
};

static int received_fd = -1;

/* The callback calls exit() when this falls to zero, once all is logged. */
static int lines_until_exit;
static atomic_bool all_logged;

static const char *received_path(void)
{
    return text_of("%s/received", logs_dir());
}

static void receive(void *context, enum crosslog_level level, const char *line, size_t length)
{
    (void)context;
    (void)level;
    MUST(write(received_fd, line, length) == (ssize_t)length);
    if (lines_until_exit > 0 && --lines_until_exit == 0) {
        MUST(EVENTUALLY(all_logged));
        exit(0);
    }
}

static void add_callback(void)
{
    if (received_fd >= 0)
        close(received_fd);
    received_fd = open(received_path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    MUST(received_fd >= 0 && crosslog_add_callback("", receive, NULL) == 0);
}

static const char *settings_of(const struct scenario *scenario)
{
    return scenario->has_file ? "" : "file=none";
}

static void terminate(void)
{
    raise(SIGTERM);
}

static void flush_and_leave(void)
{
    crosslog_emergency_flush();
    _exit(0);
}

static void run_the_callback(void)
{
    crosslog_flush(-1);
    park();
}

static int log_and_end(void *context)
{
    const struct scenario *const scenario = context;
    add_callback();
    open_spooled(text_of("mode=%s flush=1h %s", scenario->mode, settings_of(scenario)));
    if (scenario->signal == SIGTERM || scenario->signal == SIGSEGV) {
        forget_fault_handlers();
        MUST(crosslog_catch_crashes() == 0);
    }
    /* A flusher writes the first line at once. After that it waits for the interval. */
    CROSSLOG_INFO("started");
    MUST(crosslog_flush(-1) == 0);
    if (scenario->end == run_the_callback)
        lines_until_exit = 3;

    log_series(0, 0, scenario->lines);
    for (long n = 0; n < scenario->emergency_lines; n++)
        crosslog_emergency(CROSSLOG_LEVEL_INFO, NUMBERED(1, n, scenario->emergency_size));
    all_logged = true;
    scenario->end();
    return 0;
}

static void expect_lines(const struct scenario *scenario, const char *path, bool may_repeat,
                         const char *what)
{
    struct tally_builder *const builder = start_tally(2);
    tally_expect(builder, 0, scenario->lines);
    tally_expect(builder, 1, scenario->emergency_lines);
    tally_add_file(builder, path);
    const struct tally tally = finish_tally(builder);
    cr_assert(may_repeat ? is_kept(tally) : is_complete(tally), "%s, with mode=%s %s: %s", what,
              scenario->mode, settings_of(scenario), describe_tally(tally));
}

static void run_to_the_end(struct scenario *scenario)
{
    reset_fixture();
    const struct child child = run_child(log_and_end, scenario);
    if (scenario->signal)
        assert_killed(child, scenario->signal);
    else
        assert_exited(child, 0);
}

static void check_recovery(struct scenario scenario)
{
    for (int has_file = 1; has_file >= 0; has_file--) {
        scenario.has_file = has_file;
        run_to_the_end(&scenario);
        if (has_file)
            expect_lines(&scenario, main_log(), false, "the file at the death");

        add_callback();
        recover_here(settings_of(&scenario));
        /* A batch that the callback was within may repeat. A flusher can start one late. */
        const bool may_run_late =
            scenario.end == flush_and_leave && strcmp(scenario.mode, "background") == 0;
        expect_lines(&scenario, received_path(), scenario.end == run_the_callback || may_run_late,
                     "the callback after the recovery");
        if (has_file)
            expect_lines(&scenario, main_log(), false, "the file after the recovery");
        cr_assert_eq(files_in(spool_dir()).count, 0);
    }
}

static void check_ending(void (*end)(void), int signal)
{
    static const struct scenario scenarios[] = {
        {.mode = "buffered", .lines = FEW},    {.mode = "loop", .lines = FEW},
        {.mode = "background", .lines = FEW},  {.mode = "loop", .lines = MANY},
        {.mode = "background", .lines = MANY},
    };
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct scenario scenario = scenarios[i];
        scenario.end = end;
        scenario.signal = signal;
        check_recovery(scenario);
    }
}

Test(spool_callbacks, lines_come_back_after_a_caught_sigterm)
{
    check_ending(terminate, SIGTERM);
}

Test(spool_callbacks, lines_come_back_after_a_caught_fault)
{
    check_ending(fault, SIGSEGV);
}

Test(spool_callbacks, lines_come_back_after_an_emergency_flush_and_exit)
{
    check_ending(flush_and_leave, 0);
}

Test(spool_callbacks, lines_come_back_after_the_callback_calls_exit)
{
    check_ending(run_the_callback, 0);
}

static int recover_until_the_callback_exits(void *unused)
{
    (void)unused;
    all_logged = true;
    lines_until_exit = 3;
    add_callback();
    open_spooled("file=none");
    lines_until_exit = 0;
    return 0;
}

Test(spool_callbacks, a_callback_that_exits_in_each_recovery_still_gets_through_the_spool)
{
    struct scenario scenario = {.mode = "loop", .lines = FEW, .end = kill_self, .signal = SIGKILL};
    run_to_the_end(&scenario);
    for (int run = 0; run < FEW; run++)
        assert_exited(run_child(recover_until_the_callback_exits, NULL), 0);
    expect_lines(&scenario, received_path(), false, "the callback");
    cr_assert_eq(files_in(spool_dir()).count, 0);
}

static void check_emergency_lines_and_kill(long lines, long size)
{
    check_recovery((struct scenario){.mode = "buffered",
                                     .lines = FEW,
                                     .emergency_lines = lines,
                                     .emergency_size = size,
                                     .end = kill_self,
                                     .signal = SIGKILL});
}

Test(spool_callbacks, lines_come_back_after_an_emergency_line_and_a_kill)
{
    check_emergency_lines_and_kill(1, 30);
}

Test(spool_callbacks, more_than_a_batch_of_emergency_lines_comes_back_after_a_kill)
{
    check_emergency_lines_and_kill(400, 800);
}

static void flush_and_live_on(void)
{
    crosslog_emergency_flush();
}

static void flush_and_close(void)
{
    crosslog_emergency_flush();
    MUST(crosslog_close() == 0);
}

static void check_survival(long lines)
{
    static const char *const modes[] = {"background", "buffered", "unbuffered", "loop"};
    for (size_t i = 0; i < 2 * COUNT_OF(modes); i++) {
        struct scenario scenario = {.mode = modes[i / 2], .lines = lines, .has_file = true};
        scenario.end = i % 2 ? flush_and_close : flush_and_live_on;
        run_to_the_end(&scenario);
        expect_lines(&scenario, received_path(), false, "the callback");
        expect_lines(&scenario, main_log(), false, "the file");
        cr_assert_eq(files_in(spool_dir()).count, 0);
    }
}

Test(spool_callbacks, a_process_that_lives_on_delivers_each_line_once)
{
    check_survival(FEW);
}

Test(spool_callbacks, a_process_that_lives_on_delivers_more_than_a_batch_once)
{
    check_survival(MANY);
}

Test(spool_callbacks, a_handler_keeps_more_than_a_backlog_for_a_callback)
{
    struct scenario scenario = {
        .mode = "loop memory=32M", .lines = FLOOD, .has_file = true, .end = flush_and_close};
    run_to_the_end(&scenario);
    expect_lines(&scenario, received_path(), false, "the callback");
    expect_lines(&scenario, main_log(), false, "the file");
}

Test(spool_callbacks, lines_kept_for_a_callback_do_not_use_up_the_emergency_slots)
{
    struct scenario scenario = {.mode = "buffered",
                                .has_file = true,
                                .emergency_lines = 3000,
                                .emergency_size = 30,
                                .end = kill_self,
                                .signal = SIGKILL};
    run_to_the_end(&scenario);
    expect_lines(&scenario, main_log(), false, "the file");
}
