/*
 * Each ending, by each destination, by each state: every line whose call returned is written
 * before the process ends, or comes back at its next start. Nothing is set but the destination.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "defaults/state.h"
#include "log/log.h"
#include "sinks/helpers.h"

enum { QUIET_LINES = 10, BUSY_LINES = 150, LATE_LINES = 20 };

/* Endings that are not signals. */
enum {
    RETURN = -1,
    EXIT = -2,
    QUICK_EXIT = -3,
    BARE_EXIT = -4,
    EXEC = -5,
    OVERFLOW = -6,
    FAULT = -7,
    ABORT = -8
};

enum destination { TO_FILE, TO_ROTATING_FILE, TO_PIPE, TO_SYSLOG, TO_CALLBACK };

enum course { STAYS_QUIET, TURNS_BUSY, TURNS_QUIET };

static const struct moment {
    enum course course;
    const char *step; /* NULL to end once the course is run */
} moments[] = {
    {STAYS_QUIET, NULL},
    {STAYS_QUIET, "quiet: recorded"},
    {TURNS_BUSY, "busy: begun"},
    {TURNS_BUSY, "spool: draft made"},
    {TURNS_BUSY, "spool: draft filled"},
    {TURNS_BUSY, "spool: opened"},
    {TURNS_BUSY, "busy: protected"},
    {TURNS_BUSY, "busy: flusher started"},
    {TURNS_BUSY, "busy: done"},
    {TURNS_BUSY, NULL},
    {TURNS_QUIET, "quiet: begun"},
    {TURNS_QUIET, "quiet: checked"},
    {TURNS_QUIET, "quiet: done"},
    {TURNS_QUIET, NULL},
};

static struct trial {
    enum destination destination;
    struct moment moment;
    int ending;
    atomic_long *returned;
    int ends[2];
    int listener;
} trial;

static atomic_bool is_armed, is_at_step, is_ending;

static bool is_abrupt(void)
{
    return trial.ending == BARE_EXIT || trial.ending == EXEC || trial.ending == SIGKILL;
}

static void pause_at_step(const char *step)
{
    if (!is_armed || strcmp(step, trial.moment.step) != 0 || atomic_exchange(&is_at_step, true))
        return;
    if (is_abrupt())
        park();
    while (!is_ending)
        sched_yield();
    usleep(300);
}

static void log_lines(long count)
{
    for (long n = *trial.returned, end = n + count; n < end; *trial.returned = ++n)
        CROSSLOG_INFO(NUMBERED(0, n, 20));
}

static void run_course(int number, void *unused)
{
    (void)number, (void)unused;
    log_lines(QUIET_LINES);
    is_armed = true;
    if (trial.moment.course == TURNS_QUIET)
        shorten_silence();
    if (trial.moment.course != STAYS_QUIET) {
        spend_budget();
        log_lines(BUSY_LINES);
    }
    if (trial.moment.course == TURNS_QUIET && trial.moment.step)
        MUST(EVENTUALLY(is_at_step));
    else if (trial.moment.course == TURNS_QUIET)
        wait_until_quiet();
    log_lines(LATE_LINES);
}

static void append_line(void *unused, enum crosslog_level level, const char *line, size_t size)
{
    (void)unused, (void)level;
    const int fd = open(log_path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    MUST(write(fd, line, size) == (ssize_t)size);
    close(fd);
}

static void open_destination(void)
{
    const char *const settings[] = {
        [TO_FILE] = file_setting(),  [TO_ROTATING_FILE] = text_of("%s rotate=4K", file_setting()),
        [TO_PIPE] = "file=stdout",   [TO_SYSLOG] = text_of("syslog='unix:%s'", temp_path("socket")),
        [TO_CALLBACK] = "file=none",
    };
    if (trial.destination == TO_PIPE)
        MUST(dup2(trial.ends[1], STDOUT_FILENO) == STDOUT_FILENO);
    if (trial.destination == TO_CALLBACK)
        MUST(crosslog_add_callback("", append_line, NULL) == 0);
    open_quiet(settings[trial.destination]);
}

static int live_and_end(void *unused)
{
    (void)unused;
    /* The test runner and the sanitizers have handlers of their own. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    open_destination();
    if (trial.moment.step) {
        xl_hooks.step = pause_at_step;
        start_team(1, run_course, NULL);
        while (!is_at_step)
            sched_yield();
    } else {
        run_course(0, NULL);
        MUST(trial.moment.course != STAYS_QUIET || count_threads() == 1);
        MUST(trial.moment.course != TURNS_BUSY || !xl_log_is_quiet());
    }

    is_ending = true;
    switch (trial.ending) {
    case RETURN:
        return 0;
    case EXIT:
        exit(0);
    case QUICK_EXIT:
        quick_exit(0);
    case BARE_EXIT:
        _exit(0);
    case EXEC:
        execlp("true", "true", (char *)NULL);
        break;
    case OVERFLOW:
        overflow_stack();
        break;
    case FAULT:
        fault();
        break;
    case ABORT:
        abort();
    default:
        raise(trial.ending);
    }
    return 1;
}

static int start_again(void *unused)
{
    (void)unused;
    open_destination();
    return 0;
}

static struct tally collect(void)
{
    if (trial.destination == TO_SYSLOG)
        copy_connections(trial.listener, log_path());
    char bytes[4096];
    for (ssize_t size; (size = read(trial.ends[0], bytes, sizeof bytes)) > 0;)
        append_line(NULL, CROSSLOG_LEVEL_INFO, bytes, (size_t)size);
    return tally_log_files(1, *trial.returned);
}

static int fatal_signal(void)
{
    if (trial.ending == OVERFLOW || trial.ending == FAULT)
        return SIGSEGV;
    return trial.ending == ABORT ? SIGABRT : XL_MAX(trial.ending, 0);
}

/* Without a restart. A handler runs no callback, and the switch may not have got as far as one. */
static bool is_written_at_once(void)
{
    if (trial.ending >= QUICK_EXIT && trial.ending <= RETURN)
        return true;
    if (trial.moment.step)
        return trial.moment.course == STAYS_QUIET;
    return trial.moment.course == STAYS_QUIET || (!is_abrupt() && trial.destination != TO_CALLBACK);
}

static void run_trial(void)
{
    const char *const name =
        text_of("ending %d, course %d, at \"%s\"", trial.ending, trial.moment.course,
                trial.moment.step ? trial.moment.step : "its end");
    *trial.returned = 0;
    const struct child child = run_child(live_and_end, NULL);
    cr_assert(fatal_signal() ? child.signal == fatal_signal() : child.code == 0, "%s: %s", name,
              describe_child(child));
    if (is_written_at_once()) {
        const struct tally before = collect();
        cr_assert(before.missing == 0, "%s, before the restart: %s", name, describe_tally(before));
    }
    if (is_written_at_once() && !trial.moment.step && trial.moment.course != TURNS_QUIET)
        cr_assert(left_in_shared_memory(true).count == 0, "%s left a file", name);

    if (left_in_shared_memory(false).count > 0)
        assert_exited(run_child(start_again, NULL), 0);
    const struct tally after = collect();
    /* Only a file can show how far an interrupted write came. */
    cr_assert(trial.destination <= TO_ROTATING_FILE ? is_complete(after) : is_kept(after), "%s: %s",
              name, describe_tally(after));
    cr_assert(left_in_shared_memory(false).count == 0, "%s: the restart left a file", name);
    const struct lines files = log_files();
    for (size_t i = 0; i < files.count; i++)
        unlink(files.at[i]);
}

static void run_table(enum destination destination)
{
    const int endings[] = {
        RETURN,  EXIT,    QUICK_EXIT, BARE_EXIT, EXEC,     OVERFLOW,  FAULT,   ABORT,   SIGKILL,
        SIGTERM, SIGHUP,  SIGINT,     SIGQUIT,   SIGILL,   SIGTRAP,   SIGABRT, SIGBUS,  SIGFPE,
        SIGUSR1, SIGSEGV, SIGUSR2,    SIGPIPE,   SIGALRM,  SIGSTKFLT, SIGXCPU, SIGXFSZ, SIGVTALRM,
        SIGPROF, SIGIO,   SIGPWR,     SIGSYS,    SIGRTMIN, SIGRTMAX,
    };
    /* Forks are slow under a sanitizer, so there one signal stands for the rest. */
    const size_t count = is_sanitized() ? 10 : COUNT_OF(endings);
    trial = (struct trial){.destination = destination, .returned = shared_counter()};
    trial.listener = listen_at_path(temp_path("socket"));
    MUST(pipe2(trial.ends, O_CLOEXEC) == 0 && fcntl(trial.ends[0], F_SETFL, O_NONBLOCK) == 0);
    log_path();
    for (size_t moment = 0; moment < COUNT_OF(moments); moment++) {
        for (size_t ending = 0; ending < count; ending++) {
            trial.moment = moments[moment];
            trial.ending = endings[ending];
            run_trial();
        }
    }
}

Test(endings, lose_no_line_for_a_file)
{
    run_table(TO_FILE);
}

Test(endings, lose_no_line_for_a_rotating_file)
{
    run_table(TO_ROTATING_FILE);
}

Test(endings, lose_no_line_for_a_pipe)
{
    run_table(TO_PIPE);
}

Test(endings, lose_no_line_for_syslog)
{
    run_table(TO_SYSLOG);
}

Test(endings, lose_no_line_for_a_callback)
{
    run_table(TO_CALLBACK);
}
