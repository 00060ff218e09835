/* The crash handler among the host's own handlers and alternate stacks. */
#include "signals/checks.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/mman.h>

static struct fixture *current;
static volatile sig_atomic_t calls;

static void catch_after(struct fixture *fixture, int signal, struct sigaction previous)
{
    current = fixture;
    forget_fault_handlers();
    MUST(sigaction(signal, &previous, NULL) == 0);
    open_catching_in_front(fixture, "");
    log_next(fixture, 0, 20);
}

static bool is_blocked(int signal)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, signal);
}

static void inspect_and_exit(int signal, siginfo_t *info, void *context)
{
    MUST(signal == SIGSEGV && info->si_addr == BAD_ADDRESS && context);
    MUST(is_blocked(SIGUSR1) && is_blocked(SIGUSR2) && !is_blocked(SIGALRM));
    MUST(is_blocked(SIGSEGV) == !(current->variant & SA_NODEFER));
    _exit(42);
}

static int chain_to_inspector(void *context)
{
    struct fixture *const fixture = context;
    struct sigaction previous = {.sa_sigaction = inspect_and_exit,
                                 .sa_flags = SA_SIGINFO | fixture->variant};
    sigaddset(&previous.sa_mask, SIGUSR1);
    catch_after(fixture, SIGSEGV, previous);
    MUST(crosslog_catch_crashes() == 0);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    fault();
    return 0;
}

Test(signals, previous_handler_gets_its_siginfo_and_mask_after_one_report)
{
    for (EACH_MODE(fixture)) {
        fixture->variant = fixture->mode % 2 ? SA_NODEFER : 0;
        expect_exit(chain_to_inspector, fixture, 42);
        expect_complete(fixture);
        expect_logged(fixture, "SIGSEGV", 1);
    }
}

static void log_once(int signal)
{
    (void)signal;
    MUST(++calls == 1);
    log_next_emergency(current, 1);
}

static int chain_to_one_shot(void *fixture)
{
    catch_after(fixture, SIGSEGV,
                (struct sigaction){.sa_handler = log_once, .sa_flags = (int)SA_RESETHAND});
    fault();
    return 0;
}

Test(signals, one_shot_previous_handler_runs_once_and_its_lines_are_kept)
{
    for (EACH_MODE(fixture)) {
        expect_death(chain_to_one_shot, fixture, SIGSEGV);
        cr_assert_eq(fixture->returned[1], 1);
        expect_kept(fixture);
        expect_logged(fixture, "SIGSEGV", 1);
    }
}

static sigjmp_buf recovery;
static char *guarded_page;

static void recover(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)context;
    if (info->si_addr != guarded_page)
        siglongjmp(recovery, 1);
    MUST(mprotect(guarded_page, 1, PROT_READ | PROT_WRITE) == 0);
}

static int survive_three_faults(void *fixture)
{
    guarded_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    catch_after(fixture, SIGSEGV,
                (struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO});
    struct team *const writers = start_writers(fixture, 2);
    *(volatile int *)&errno = EDOM;
    *(volatile char *)guarded_page = 1;
    MUST(*(volatile int *)&errno == EDOM);
    if (!sigsetjmp(recovery, 1))
        fault();
    if (!sigsetjmp(recovery, 1))
        overflow_stack();
    log_next(fixture, 2, 20);
    stop_writers(writers);
    return 0;
}

Test(signals, logging_goes_on_after_a_previous_handler_returns_or_jumps)
{
    for (EACH_MODE(fixture)) {
        expect_exit(survive_three_faults, fixture, 0);
        expect_kept(fixture);
        cr_assert(count_logged(fixture, "SIGSEGV") >= 3, "%s", describe_fixture(fixture));
    }
}

static int ignore_and_die(void *context)
{
    struct fixture *const fixture = context;
    catch_after(fixture, fixture->variant, (struct sigaction){.sa_handler = SIG_IGN});
    raise(fixture->variant);
    log_next(fixture, 1, 20);
    if (fixture->variant == SIGABRT)
        abort();
    fault();
    return 0;
}

Test(signals, an_ignored_signal_stays_ignored_but_abort_and_faults_still_kill)
{
    for (EACH_MODE(fixture)) {
        fixture->variant = fixture->mode % 2 ? SIGABRT : SIGSEGV;
        expect_death(ignore_and_die, fixture, fixture->variant);
        cr_assert_eq(fixture->returned[1], 20);
        expect_complete(fixture);
    }
}

static struct sigaction displaced;

static void pass_on(int signal, siginfo_t *info, void *context)
{
    MUST(++calls == 1);
    displaced.sa_sigaction(signal, info, context);
}

static int chain_from_a_later_handler(void *context)
{
    struct fixture *const fixture = context;
    open_catching(fixture, "");
    const struct sigaction later = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
    MUST(sigaction(fixture->variant, &later, &displaced) == 0);
    MUST(crosslog_catch_crashes() == 0);
    log_next(fixture, 0, 20);
    raise(fixture->variant);
    return calls;
}

Test(signals, a_later_handler_may_pass_signals_on)
{
    struct fixture *fixture = make_fixture(BACKGROUND);
    fixture->variant = SIGSEGV;
    expect_death(chain_from_a_later_handler, fixture, SIGSEGV);
    expect_complete(fixture);
    expect_logged(fixture, "SIGSEGV", 1);

    fixture = make_fixture(BACKGROUND);
    fixture->variant = SIGTERM;
    expect_exit(chain_from_a_later_handler, fixture, 1);
    expect_logged(fixture, "SIGTERM", 0);
}

static int keep_own_dispositions(void *fixture)
{
    handle(SIGHUP, SIG_IGN, 0);
    catch_after(fixture, SIGINT, (struct sigaction){.sa_handler = log_once});
    MUST(signal(SIGHUP, SIG_IGN) == SIG_IGN && signal(SIGINT, log_once) == log_once);
    return 0;
}

Test(signals, termination_signals_that_the_host_handles_or_ignores_are_left_alone)
{
    expect_exit(keep_own_dispositions, make_fixture(BACKGROUND), 0);
}

static void *alternate_stack(void)
{
    stack_t stack;
    MUST(sigaltstack(NULL, &stack) == 0);
    return stack.ss_flags & SS_DISABLE ? NULL : stack.ss_sp;
}

/* A sanitizer gives every thread one. */
static void drop_alternate_stack(void)
{
    MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static int install_nothing_unasked(void *fixture)
{
    forget_fault_handlers();
    drop_alternate_stack();
    struct sigaction before[NSIG] = {0}, after;
    for (int signal = 1; signal < NSIG; signal++)
        sigaction(signal, NULL, &before[signal]);
    open_fixture(fixture, "signals=none");
    log_next(fixture, 0, 20);
    log_next_emergency(fixture, 1);
    MUST(crosslog_flush(-1) == 0);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigaction(signal, NULL, &after) == 0)
            MUST(after.sa_handler == before[signal].sa_handler && !is_blocked(signal));
    MUST(!alternate_stack());
    return 0;
}

Test(signals, with_signals_none_no_handler_mask_or_stack_changes)
{
    expect_complete_in_each_mode(install_nothing_unasked);
}

static bool is_mapped(void *page)
{
    return msync(page, 1, MS_ASYNC) == 0;
}

static char *stack_of_thread;

static void get_a_stack(int number, void *context)
{
    struct fixture *const fixture = context;
    drop_alternate_stack();
    if (fixture->variant)
        MUST(crosslog_catch_crashes() == 0);
    else
        log_next(fixture, number, 1);
    stack_of_thread = alternate_stack();
    MUST(stack_of_thread && is_mapped(stack_of_thread));
    const char *const guard = text_of("-%lx ---p", (unsigned long)stack_of_thread);
    MUST(strstr(read_file("/proc/self/maps", NULL), guard));
}

static int watch_stacks_come_and_go(void *context)
{
    struct fixture *const fixture = context;
    open_catching(fixture, "");
    for (fixture->variant = 0; fixture->variant < 2; fixture->variant++) {
        run_team(1, get_a_stack, fixture);
        MUST(!is_mapped(stack_of_thread));
    }
    return 0;
}

Test(signals, alternate_stacks_have_a_guard_and_end_with_their_threads)
{
    expect_exit(watch_stacks_come_and_go, make_fixture(BUFFERED), 0);
}

static int crash_on_a_small_stack(void *fixture)
{
    /* What the kernel needs for its own frame, and too little for a report. */
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 6144;
    char *const guard = mmap(NULL, page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(mprotect(guard + page, size, PROT_READ | PROT_WRITE) == 0);
    MUST(sigaltstack(&(stack_t){.ss_sp = guard + page, .ss_size = size}, NULL) == 0);
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    MUST(alternate_stack() == guard + page);
    overflow_stack();
    return 0;
}

Test(signals, a_small_alternate_stack_of_the_hosts_is_kept_and_is_enough)
{
    for (EACH_MODE(fixture)) {
        expect_death(crash_on_a_small_stack, fixture, SIGSEGV);
        expect_complete(fixture);
        expect_logged(fixture, "] #63 ", 1);
    }
}
