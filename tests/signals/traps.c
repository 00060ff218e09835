/* SIGTRAP and SIGSYS. Unlike a fault, their cause need not recur when the handler returns. */
#include "signals/checks.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The library never makes this call. */
enum { FORBIDDEN_CALL = SYS_getppid };

/* From now on, this thread gets SIGSYS for that system call. */
static bool trap_system_call(unsigned number)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {.len = COUNT_OF(code), .filter = code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
           prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) == 0;
}

static int try_a_filter(void *unused)
{
    (void)unused;
    return !trap_system_call(FORBIDDEN_CALL);
}

static void require_seccomp(void)
{
    require(run_child(try_a_filter, NULL).code == 0, "seccomp filters");
}

static void send_sigtrap(void)
{
    kill(getpid(), SIGTRAP);
    park();
}

static void send_sigsys(void)
{
    kill(getpid(), SIGSYS);
    park();
}

static void hit_a_breakpoint(void)
{
#if defined(__x86_64__)
    __asm__ volatile("int3");
#elif defined(__aarch64__)
    __asm__ volatile("brk #0");
#else
    raise(SIGTRAP);
#endif
}

static void make_a_forbidden_call(void)
{
    MUST(trap_system_call(FORBIDDEN_CALL));
    syscall(FORBIDDEN_CALL);
}

static void make_a_forbidden_call_without_timers(void)
{
    MUST(trap_system_call(SYS_timer_create));
    make_a_forbidden_call();
}

static void (*cause)(void);

static int log_and_trap(void *fixture)
{
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    cause();
    /* Not exit(), whose drain would give a signal that was only delayed the time to arrive. */
    _exit(0);
}

static void expect_one_report(const struct fixture *fixture, int signal)
{
    expect_complete(fixture);
    expect_logged(fixture, signal == SIGTRAP ? "(SIGTRAP)" : "(SIGSYS)", 1);
    expect_logged(fixture, "] #0 ", 1);
    expect_logged(fixture, "] #1 ", 1);
}

static void expect_crash(void (*by)(void), int signal)
{
    cause = by;
    for (EACH_MODE(fixture)) {
        expect_death(log_and_trap, fixture, signal);
        expect_one_report(fixture, signal);
    }
}

Test(traps, a_sigtrap_that_is_sent_is_a_crash)
{
    expect_crash(send_sigtrap, SIGTRAP);
}

Test(traps, a_sigsys_that_is_sent_is_a_crash)
{
    expect_crash(send_sigsys, SIGSYS);
}

Test(traps, a_breakpoint_is_a_crash)
{
    expect_crash(hit_a_breakpoint, SIGTRAP);
}

Test(traps, a_system_call_that_seccomp_traps_is_a_crash)
{
    require_seccomp();
    expect_crash(make_a_forbidden_call, SIGSYS);
}

Test(traps, seccomp_may_also_trap_the_timer_of_the_crash_handler)
{
    require_seccomp();
    expect_crash(make_a_forbidden_call_without_timers, SIGSYS);
}

static volatile sig_atomic_t calls;

static void count_call(int signal, siginfo_t *info, void *context)
{
    MUST(info->si_signo == signal && context);
    MUST(signal != SIGSYS || info->si_syscall == FORBIDDEN_CALL);
    calls++;
}

static void catch_after_own_handler(struct fixture *fixture, int signal)
{
    const struct sigaction own = {.sa_sigaction = count_call, .sa_flags = SA_SIGINFO};
    MUST(sigaction(signal, &own, NULL) == 0);
    open_catching_in_front(fixture, "");
    log_next(fixture, 0, 20);
}

static int survive_a_sigtrap(void *fixture)
{
    catch_after_own_handler(fixture, SIGTRAP);
#ifdef __x86_64__
    hit_a_breakpoint();
#else
    /* Elsewhere the handler would have to step over the instruction. */
    raise(SIGTRAP);
#endif
    MUST(calls == 1);
    log_next(fixture, 0, 20);
    return 0;
}

Test(traps, a_previous_sigtrap_handler_runs_after_the_report)
{
    for (EACH_MODE(fixture)) {
        expect_exit(survive_a_sigtrap, fixture, 0);
        expect_one_report(fixture, SIGTRAP);
    }
}

static int emulate_a_call(void *fixture)
{
    catch_after_own_handler(fixture, SIGSYS);
    struct sigaction current;
    MUST(sigaction(SIGSYS, NULL, &current) == 0 && current.sa_sigaction == count_call);
    make_a_forbidden_call();
    MUST(calls == 1);
    log_next(fixture, 0, 20);
    return 0;
}

/* A sandbox emulates system calls with it. */
Test(traps, a_previous_sigsys_handler_is_left_alone)
{
    require_seccomp();
    for (EACH_MODE(fixture)) {
        expect_exit(emulate_a_call, fixture, 0);
        expect_complete(fixture);
        expect_logged(fixture, "SIGSYS", 0);
    }
}
