/*
 * Children die while their threads log flat out. Each must die by its own signal, and leave
 * every line whose call had returned before the fault.
 */
#include "stress/trial.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch_forbidden_page(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void log_forbidden_string(void)
{
    const char *const text = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CROSSLOG_INFO("%s", text);
}

static void terminate(void)
{
    kill(getpid(), SIGTERM);
}

static const struct death {
    const char *name;
    void (*cause)(void);
    int signal;
} deaths[] = {
    {"a fault", touch_forbidden_page, SIGSEGV},
    {"a fault in a log call", log_forbidden_string, SIGSEGV},
    {"abort", abort, SIGABRT},
    {"SIGTERM", terminate, SIGTERM},
};

struct trial {
    const char *settings;
    const struct death *death;
    long lines_before; /* that writer 0 logs before it causes the death */
    struct score *score, *owed;
};

static void write_until_death(int writer, void *context)
{
    const struct trial *const trial = context;
    uint64_t seed = (uint64_t)(trial->lines_before * WRITERS + writer);
    for (long n = 0; writer == 0 ? n < trial->lines_before : n < 20000; n++)
        log_next_line(trial->score, writer, &seed);
    if (writer == 0) {
        for (int other = 0; other < WRITERS; other++)
            atomic_store(&trial->owed->of[other].lines, score_of(trial->score, other));
        trial->death->cause();
    }
    for (;;)
        pause();
}

static int run_load(void *context)
{
    const struct trial *const trial = context;
    /* Or the signal would be passed on to a sanitizer's handler. */
    signal(trial->death->signal, SIG_DFL);
    open_log("%s", trial->settings);
    MUST(crosslog_catch_crashes() == 0);
    run_team(WRITERS, write_until_death, context);
    return 1;
}

static bool passes(struct trial trial)
{
    const char *const name = text_of("%s after %ld lines, with %s", trial.death->name,
                                     trial.lines_before, trial.settings);
    unlink(log_path());
    trial.score = share_score();
    trial.owed = share_score();
    const struct child child = run_child(run_load, &trial);
    if (child.signal != trial.death->signal)
        return fail_trial(name, child, "the wrong end");

    /* Where the crash leaves doubt, lines may repeat; and death may cut one running write. */
    const struct tally tally = finish_tally(start_scored_tally(trial.owed));
    if (tally.missing || tally.lost || tally.misplaced || tally.torn > 1)
        return fail_trial(name, child, describe_tally(tally));
    return true;
}

int main(void)
{
    static const char *const settings[] = {
        "mode=background", "mode=background memory=16K flush=1ms",
        "mode=buffered",   "mode=unbuffered",
        "mode=loop",       "mode=auto",
    };
    clean_environment();
    uint64_t seed = 1;
    int trials = 0;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        for (size_t j = 0; j < COUNT_OF(deaths); j++, trials++) {
            const long lines = 1 + (long)random_below(&seed, 2000);
            failures += !passes((struct trial){settings[i], &deaths[j], .lines_before = lines});
        }
    }
    printf("crash: %d of %d trials passed\n", trials - failures, trials);
    return failures > 0;
}
