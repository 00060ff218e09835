/* A fatal signal leaves every line in the log, and still ends the process as it would have. */
#include "signals/checks.h"

#include "os/hooks.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define SEGV_REPORT "signal 11 (SIGSEGV) in thread "

static void log_and_park_or_fault(int number, void *context)
{
    struct fixture *const fixture = context;
    if (number < 8) {
        log_next(fixture, number, 20);
        park();
    }
    for (int writer = 0; writer < 8; writer++)
        MUST(EVENTUALLY(fixture->returned[writer] == 20));
    fault();
}

static int eight_park_and_one_faults(void *fixture)
{
    open_catching(fixture, "");
    run_team(9, log_and_park_or_fault, fixture);
    return 0;
}

Test(signals, crash_keeps_the_lines_of_parked_threads)
{
    for (EACH_MODE(fixture)) {
        expect_death(eight_park_and_one_faults, fixture, SIGSEGV);
        expect_complete(fixture);
        expect_logged(fixture, SEGV_REPORT, 1);
    }
}

static int fault_among_writers(void *fixture)
{
    open_catching(fixture, "flush=1ms");
    start_writers(fixture, 4);
    snapshot_returned(fixture);
    fault();
    return 0;
}

Test(signals, crash_keeps_the_lines_of_running_threads)
{
    for (int round = 0; round < 5; round++) {
        for (EACH_MODE(fixture)) {
            expect_death(fault_among_writers, fixture, SIGSEGV);
            expect_kept(fixture);
        }
    }
}

static void fault_on_flusher(const char *step)
{
    (void)step;
    static atomic_bool done;
    if (gettid() != getpid() && !atomic_exchange(&done, true))
        fault();
}

static int crash_the_flusher(void *fixture)
{
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    xl_hooks.step = fault_on_flusher;
    crosslog_flush(-1);
    park();
}

Test(signals, crash_inside_the_flusher)
{
    struct fixture *const fixture = make_fixture(BACKGROUND);
    expect_death(crash_the_flusher, fixture, SIGSEGV);
    expect_kept(fixture);
    expect_logged(fixture, SEGV_REPORT, 1);
}

static ssize_t fault_instead_of_writing(void *cookie, const char *data, size_t size)
{
    (void)cookie;
    (void)data;
    fault();
    return (ssize_t)size;
}

/* malloc_stats() prints to stderr with the arena locked. A sanitizer's does nothing. */
static void fault_in_malloc(int number, void *context)
{
    (void)number;
    (void)context;
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = fault_instead_of_writing});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
    fault();
}

static void overflow_in_worker(int number, void *fixture)
{
    log_next(fixture, number + 1, 5);
    overflow_stack();
}

static void fault_together(int number, void *barrier)
{
    (void)number;
    pthread_barrier_wait(barrier);
    fault();
}

enum cause { IN_MALLOC, BAD_STRING, MAIN_OVERFLOW, WORKER_OVERFLOW, TWO_AT_ONCE, CAUSES };

static int crash_by_cause(void *context)
{
    struct fixture *const fixture = context;
    mallopt(M_ARENA_MAX, 1);
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    const char *volatile const bad = BAD_ADDRESS;
    pthread_barrier_t barrier;
    switch (fixture->variant) {
    case IN_MALLOC:
        run_team(1, fault_in_malloc, NULL);
        break;
    case BAD_STRING:
        CROSSLOG_INFO("%d and %s", 1, bad);
        break;
    case MAIN_OVERFLOW:
        overflow_stack();
        break;
    case WORKER_OVERFLOW:
        run_team(1, overflow_in_worker, fixture);
        break;
    default:
        pthread_barrier_init(&barrier, NULL, 2);
        run_team(2, fault_together, &barrier);
    }
    return 0;
}

Test(signals, crash_in_malloc_in_a_log_call_by_overflow_and_in_two_threads)
{
    for (int cause = 0; cause < CAUSES; cause++) {
        for (EACH_MODE(fixture)) {
            fixture->variant = cause;
            expect_death(crash_by_cause, fixture, SIGSEGV);
            expect_complete(fixture);
            expect_logged(fixture, SEGV_REPORT, 1);
            expect_logged(fixture, "] #1 ", 1);
        }
    }
}

static void read_past_the_end_of_a_file(void)
{
    const volatile char *const page =
        mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    MUST(page != MAP_FAILED);
    (void)*page;
}

static int die_by_variant(void *context)
{
    struct fixture *const fixture = context;
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    if (fixture->variant == SIGABRT)
        abort();
    if (fixture->variant == SIGBUS)
        read_past_the_end_of_a_file();
    kill(getpid(), fixture->variant);
    park();
}

Test(signals, each_fatal_signal_is_reported_and_kills)
{
    static const struct {
        int signal;
        bool backtrace;
        const char *name;
    } deaths[] = {
        {SIGSEGV, true, "(SIGSEGV)"}, {SIGBUS, true, "(SIGBUS)"},   {SIGILL, true, "(SIGILL)"},
        {SIGFPE, true, "(SIGFPE)"},   {SIGABRT, true, "(SIGABRT)"}, {SIGTERM, false, "(SIGTERM)"},
        {SIGINT, false, "(SIGINT)"},  {SIGHUP, false, "(SIGHUP)"},  {SIGQUIT, false, "(SIGQUIT)"},
    };
    for (size_t i = 0; i < COUNT_OF(deaths); i++) {
        for (EACH_MODE(fixture)) {
            fixture->variant = deaths[i].signal;
            expect_death(die_by_variant, fixture, deaths[i].signal);
            expect_complete(fixture);
            expect_logged(fixture, deaths[i].name, 1);
            expect_logged(fixture, "] #0 ", deaths[i].backtrace);
        }
    }
}

static int wait_in_ppoll(void *fixture)
{
    sigset_t term, none;
    sigemptyset(&none);
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    ppoll(NULL, 0, NULL, &none);
    return 0;
}

Test(signals, a_signal_that_only_ppoll_unblocks_still_kills)
{
    struct fixture *const fixture = make_fixture(BACKGROUND);
    const struct child child = start_child(wait_in_ppoll, fixture);
    cr_assert(EVENTUALLY(fixture->returned[0] == 20));
    kill(child.pid, SIGTERM);
    assert_killed(finish_child(child), SIGTERM);
    expect_complete(fixture);
    expect_logged(fixture, text_of("sent by process %d", getpid()), 1);
}

static int crash_in_a_forked_child(void *fixture)
{
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    const pid_t child = fork();
    if (child == 0) {
        log_next(fixture, 1, 20);
        overflow_stack();
    }
    int status;
    MUST(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGSEGV);
    log_next(fixture, 0, 20);
    return 0;
}

Test(signals, a_forked_child_reports_its_own_crash)
{
    for (EACH_MODE(fixture)) {
        expect_exit(crash_in_a_forked_child, fixture, 0);
        expect_complete(fixture);
        expect_logged(fixture, SEGV_REPORT, 1);
    }
}

static int fault_at_once(void *unused)
{
    (void)unused;
    fault();
    return 0;
}

static int crash_in_a_child_that_shares_memory(void *fixture)
{
    static _Alignas(16) char stack[1 << 17];
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    const pid_t child =
        clone(fault_at_once, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    int status;
    MUST(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGSEGV);
    stop_writers(start_writers(fixture, 2));
    return 0;
}

Test(signals, a_crash_after_vfork_leaves_the_parent_alone)
{
    expect_complete_in_each_mode(crash_in_a_child_that_shares_memory);
}

enum { NO_NAMESPACE = 77 };

/* Exits as a shell would: with 128 plus the signal that killed the first process. */
static int die_as_first_process(void *context)
{
    struct fixture *const fixture = context;
    if (unshare(CLONE_NEWPID) < 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) < 0)
        return NO_NAMESPACE;
    const pid_t first = fork();
    if (first == 0) {
        MUST(getpid() == 1);
        _exit(die_by_variant(fixture));
    }
    int status;
    MUST(waitpid(first, &status, 0) == first);
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

Test(signals, the_first_process_of_a_namespace_still_ends)
{
    const int signals[] = {SIGBUS, SIGSEGV, SIGABRT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        for (EACH_MODE(fixture)) {
            fixture->variant = signals[i];
            const struct child child = run_child(die_as_first_process, fixture);
            if (child.code == NO_NAMESPACE)
                cr_skip_test("needs the privilege to make a PID namespace");
            assert_exited(child, 128 + signals[i]);
            expect_complete(fixture);
        }
    }
}

static long calls_left;

static int fail_the_nth_call(const char *call)
{
    (void)call;
    return calls_left-- == 0 ? ENOMEM : 0;
}

enum { NOTHING_FAILED = 3 };

static int catch_despite_a_failure(void *context)
{
    struct fixture *const fixture = context;
    forget_fault_handlers();
    open_fixture(fixture, "");
    calls_left = fixture->variant;
    xl_hooks.fault = fail_the_nth_call;
    errno = EDOM;
    const int result = crosslog_catch_crashes();
    MUST(errno == EDOM);
    xl_hooks.fault = (int (*)(const char *))NULL;
    if (calls_left >= 0)
        return NOTHING_FAILED;
    if (result != 0) {
        MUST(result == -ENOMEM && strstr(crosslog_error(), "crash handlers"));
        MUST(crosslog_catch_crashes() == 0);
    }
    log_next(fixture, 0, 20);
    fault();
    return 0;
}

Test(signals, catch_crashes_can_be_tried_again_after_any_failure)
{
    for (int nth = 0;; nth++) {
        struct fixture *const fixture = make_fixture(BUFFERED);
        fixture->variant = nth;
        const struct child child = run_child(catch_despite_a_failure, fixture);
        if (child.code == NOTHING_FAILED && nth > 0)
            break;
        assert_killed(child, SIGSEGV);
        expect_complete(fixture);
    }
}
