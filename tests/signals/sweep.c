/*
 * Stops the library at each of its named steps, strikes there, and checks the promises. A dry run
 * of the workload finds the steps, so a new XL_STEP is covered without a change here.
 */
#include "signals/checks.h"

#include "os/hooks.h"

#include <sys/mman.h>
#include <time.h>

enum strike {
    NOTHING,
    SIGNAL,          /* a handler logs, and returns */
    SIGNAL_FLUSH,    /* a handler logs, flushes, and returns */
    CRASH,           /* the thread faults */
    CRASH_ELSEWHERE, /* the thread never moves again, and another faults */
};

enum { RELAY, EMERGENCIES, HANDLER, STEPS_MAX = 64, NOT_REACHED = 9 };

struct census {
    struct step {
        const char *_Atomic name; /* a literal, so it is valid in the parent too */
        atomic_int visits;
    } steps[STEPS_MAX];
};

static struct census *census;

static struct plan {
    struct fixture *fixture;
    enum strike strike;
    const char *step;
    int visit;
} plan;

static atomic_int visits;
static atomic_bool struck;

static void count_step(const char *name)
{
    for (struct step *step = census->steps; step < census->steps + STEPS_MAX; step++) {
        const char *known = NULL;
        if (atomic_compare_exchange_strong(&step->name, &known, name) || !strcmp(known, name)) {
            step->visits++;
            return;
        }
    }
    die("there are more than %d steps", STEPS_MAX);
}

static void on_signal(int signal)
{
    (void)signal;
    log_next_emergency(plan.fixture, HANDLER);
    if (plan.strike == SIGNAL_FLUSH)
        crosslog_emergency_flush();
}

static void fault_when_struck(int number, void *context)
{
    (void)number;
    (void)context;
    while (!struck)
        sleep_ms(1);
    fault();
}

static void strike_at_step(const char *name)
{
    if (strcmp(name, plan.step) != 0 || visits++ != plan.visit)
        return;
    if (plan.strike >= CRASH)
        snapshot_returned(plan.fixture);
    struck = true;
    if (plan.strike == CRASH)
        fault();
    if (plan.strike == CRASH_ELSEWHERE)
        park();
    /* The library never blocks this one, so it arrives here and now, even in the flusher. */
    raise(SIGSYS);
}

/* Two threads number their lines as one writer, so the tally checks the order between them. */
static void run_a_leg(int number, void *fixture)
{
    (void)number;
    nanosleep(&(struct timespec){.tv_nsec = 2000}, NULL);
    log_next(fixture, RELAY, 3);
    log_next_emergency(fixture, EMERGENCIES);
    log_next_sized(fixture, RELAY, 9000);
    for (int i = 0; i < 6; i++)
        log_next_sized(fixture, RELAY, 1000);
}

static void work(struct fixture *fixture)
{
    for (int lap = 0; lap < 2; lap++) {
        run_a_leg(0, fixture);
        run_team(1, run_a_leg, fixture);
        if (fixture->mode == LOOP)
            MUST(crosslog_loop_drain() == 0);
        MUST(crosslog_flush(-1) == 0);
    }
}

static int work_under_plan(void *fixture)
{
    /* Small enough for the workload to empty the pool and to rotate the file. */
    open_catching(fixture, "memory=16K max_line=10000 rotate=40K");
    handle(SIGSYS, on_signal, 0);
    if (plan.strike == CRASH_ELSEWHERE)
        start_team(1, fault_when_struck, NULL);
    xl_hooks.step = plan.strike == NOTHING ? count_step : strike_at_step;
    work(fixture);
    xl_hooks.step = (void (*)(const char *))NULL;

    /* From here on no strike can begin, but one on the flusher may still be under way. */
    if (plan.strike != NOTHING && atomic_exchange(&visits, plan.visit + 1) <= plan.visit)
        _exit(NOT_REACHED);
    if (plan.strike >= CRASH)
        park();
    MUST(plan.strike == NOTHING || EVENTUALLY(plan.fixture->returned[HANDLER] == 1));
    MUST(crosslog_close() == 0);

    const struct crosslog_stats stats = log_stats();
    const long logged = 1 + plan.fixture->returned[RELAY] + plan.fixture->returned[EMERGENCIES] +
                        plan.fixture->returned[HANDLER];
    /* A flush from inside a drain may write lines twice, and those count twice. */
    const bool all_written = plan.strike == SIGNAL_FLUSH ? stats.written >= stats.accepted
                                                         : stats.written == stats.accepted;
    if (stats.accepted != (uint64_t)logged || !all_written || stats.lost)
        die("%ld logged, %ld accepted, %ld written, %ld lost", logged, (long)stats.accepted,
            (long)stats.written, (long)stats.lost);
    return 0;
}

struct trial {
    struct plan plan;
    struct child child;
};

static struct trial start_trial(enum mode mode, enum strike strike, const char *step, int visit)
{
    plan = (struct plan){make_fixture(mode), strike, step, visit};
    return (struct trial){plan, start_child(work_under_plan, plan.fixture)};
}

/* False if the step did not come up that often this time, as may be with the flusher's. */
static bool check_trial(struct trial trial)
{
    const struct child child = finish_child(trial.child);
    if (child.code == NOT_REACHED)
        return false;
    const struct fixture *const fixture = trial.plan.fixture;
    const struct tally tally = tally_fixture(fixture);
    const bool crashed = trial.plan.strike >= CRASH;
    const bool ended_well =
        crashed ? child.signal == SIGSEGV && count_logged(fixture, "SIGSEGV") > 0 : child.code == 0;
    const bool log_is_good = trial.plan.strike <= SIGNAL ? is_complete(tally) : is_kept(tally);
    cr_assert(ended_well && log_is_good, "at visit %d of %s: %s\n%s\n%s", trial.plan.visit,
              trial.plan.step, describe_tally(tally), describe_child(child),
              describe_fixture(fixture));
    return true;
}

/* Strikes at the first, a middle and the last visit. Trials that wait do so side by side. */
static void sweep(enum strike strike)
{
    enum { VISITS = 3 };
    struct trial *const trials = lasting(MODES * STEPS_MAX * VISITS * sizeof *trials);
    int started = 0, checked = 0, reached = 0;
    for (enum mode mode = 0; mode < MODES; mode++) {
        census =
            mmap(NULL, sizeof *census, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        check_trial(start_trial(mode, NOTHING, "no step", 0));
        cr_assert(census->steps[4].name, "the workload passes too few steps");
        for (const struct step *step = census->steps; step->name; step++) {
            const int last = step->visits - 1;
            const int chosen[VISITS] = {last / 2, 0, last};
            for (int i = 0; i < (strike == CRASH_ELSEWHERE || last == 0 ? 1 : VISITS); i++)
                trials[started++] = start_trial(mode, strike, step->name, chosen[i]);
            while (strike != CRASH_ELSEWHERE && checked < started)
                reached += check_trial(trials[checked++]);
        }
    }
    while (checked < started)
        reached += check_trial(trials[checked++]);
    cr_assert(reached > started / 2, "only %d of %d trials struck", reached, started);
}

Test(signals, sweep_a_signal_over_every_step)
{
    sweep(SIGNAL);
}

Test(signals, sweep_an_emergency_flush_over_every_step)
{
    sweep(SIGNAL_FLUSH);
}

Test(signals, sweep_a_crash_over_every_step)
{
    sweep(CRASH);
}

Test(signals, sweep_a_crash_beside_a_thread_frozen_at_every_step)
{
    sweep(CRASH_ELSEWHERE);
}
