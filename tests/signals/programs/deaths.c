/*
 * The main ways to die, in every mode, checked without Criterion so that it runs wherever the
 * library does: with musl, and on other processors. Silent, and exits with 0, when all is well.
 */
#include "signals/fixture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void terminate(void)
{
    raise(SIGTERM);
}

static void overflow_in_thread(int number, void *context)
{
    (void)number;
    (void)context;
    CROSSLOG_INFO("this line earns the thread an alternate stack");
    overflow_stack();
}

static void overflow_a_worker(void)
{
    run_team(1, overflow_in_thread, NULL);
}

static void call_astray(void)
{
    void (*volatile const nowhere)(void) = (void (*)(void))(uintptr_t)BAD_ADDRESS;
    nowhere();
    exit(1);
}

#if defined(__x86_64__) || defined(__i386__)
#define TRAP_SIGNAL SIGILL
#define TRAP_REPORT "(SIGILL)"
#else
#define TRAP_SIGNAL SIGTRAP
#define TRAP_REPORT "(SIGTRAP)"
#endif

static void trap(void)
{
    __builtin_trap();
}

static const struct death {
    void (*cause)(void);
    int signal;
    const char *report;
} deaths[] = {
    {fault, SIGSEGV, "address not mapped at 0x1230"},
    {fault, SIGSEGV, "/deaths+0x"},
    {call_astray, SIGSEGV, "] #1 /"},
    {call_astray, SIGSEGV, " in call_astray"},
    {overflow_a_worker, SIGSEGV, "] #0 /"},
    {trap, TRAP_SIGNAL, TRAP_REPORT},
    {abort, SIGABRT, "(SIGABRT)"},
    {terminate, SIGTERM, "(SIGTERM)"},
};

static int log_and_die(void *context)
{
    struct fixture *const fixture = context;
    open_catching(fixture, "");
    start_writers(fixture, 2);
    log_next(fixture, 2, 200);
    log_next_emergency(fixture, 3);
    snapshot_returned(fixture);
    deaths[fixture->variant].cause();
    return 0;
}

static void check(struct fixture *fixture)
{
    const struct death *const death = &deaths[fixture->variant];
    const struct child child = run_child(log_and_die, fixture);
    const struct tally tally = tally_fixture(fixture);
    if (child.signal != death->signal || !is_kept(tally) || !count_logged(fixture, death->report))
        die("%s\n%s\n%s", describe_child(child), describe_tally(tally), describe_fixture(fixture));
}

int main(void)
{
    clean_environment();
    for (int death = 0; death < (int)COUNT_OF(deaths); death++) {
        for (EACH_MODE(fixture)) {
            fixture->variant = death;
            check(fixture);
        }
    }
    return 0;
}
