/*
 * kills COUNT [SEED [SETTINGS]]
 *
 * Kills a process with 8 logging threads COUNT times, at seeded random moments, and checks after
 * each recovery that every line whose call had returned is in the log, once, whole and in order.
 * One recovery in four is killed too, on top of the count. The settings vary unless they are given;
 * '' gives none but the file.
 *
 * The kernel can end a killed write at a page boundary. Recovery completes such a line, but a quiet
 * log has no spool to complete it from, so there a line whose call had not returned may stay cut.
 */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "spool/fixture.h"
#include "stress/trial.h"

/* A victim stops here, so that a parent that is held up does not find the disk full. */
enum { MOST_LINES_EACH = 50000 };

static const char *const variants[] = {
    "",
    "",
    "",
    "format=json",
    "memory=128K",
    "rotate=300K",
    "clock=system flush=1ms",
    "mode=background",
    "mode=buffered spool=spool",
    "spool=spool",
};

static const char *given_settings;
static time_t started;

struct trial {
    char *settings;
    struct score *score;
    uint64_t seed;
    pid_t victim;
    bool cut_while_quiet;
};

struct totals {
    long lines, torn_by_kill, cut_while_quiet, recoveries, recoveries_killed;
};

static void write_lines(int writer, void *context)
{
    const struct trial *const trial = context;
    uint64_t seed = trial->seed + (uint64_t)writer;
    while (score_of(trial->score, writer) < MOST_LINES_EACH)
        log_next_line(trial->score, writer, &seed);
}

static int start(void *settings)
{
    MUST(chdir(temp_dir()) == 0);
    MUST(crosslog_open(text_of("file='%s' %s", main_log(), (char *)settings)) == 0);
    return 0;
}

static int victim(void *context)
{
    const struct trial *const trial = context;
    start(trial->settings);
    run_team(WRITERS, write_lines, context);
    sleep_ms(PATIENCE_MS);
    return 1;
}

static struct child kill_after(struct child child, size_t microseconds)
{
    usleep((useconds_t)microseconds);
    kill(child.pid, SIGKILL);
    return finish_child(child);
}

static bool log_ends_mid_line(void)
{
    const int fd = open(main_log(), O_RDONLY | O_CLOEXEC);
    char last = '\n';
    if (fd < 0)
        return false;
    const bool torn = lseek(fd, -1, SEEK_END) >= 0 && read(fd, &last, 1) == 1 && last != '\n';
    close(fd);
    return torn;
}

/* An older file may have the same process id. */
static bool has_default_spool(pid_t pid)
{
    glob_t found = {0};
    glob(text_of("/dev/shm/crosslog-%u/*.%d.*", geteuid(), pid), 0, NULL, &found);
    bool any = false;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        any |= stat(found.gl_pathv[i], &status) == 0 && status.st_ctime >= started;
    }
    globfree(&found);
    return any;
}

static bool has_spool(const struct trial *trial)
{
    return files_in(spool_dir()).count > 0 || has_default_spool(trial->victim);
}

static bool log_ends_at_page_boundary(void)
{
    struct stat status;
    return stat(main_log(), &status) == 0 && status.st_size % sysconf(_SC_PAGESIZE) == 0;
}

static const char *judge(const struct trial *trial, bool recovery_was_killed, struct totals *totals)
{
    struct tally_builder *const builder = start_tally(WRITERS);
    expect_score(builder, trial->score);
    tally_add_logs(builder, "main");
    struct tally tally = finish_tally(builder);
    /* Had that line's call returned, it would also count as missing. */
    tally.torn -= trial->cut_while_quiet;
    const long notices = count_in_logs("main", RECOVERED);
    totals->lines += tally.seen;
    totals->recoveries += notices > 0;
    /* A kill can cut a recovery's notice, which is nobody's line to complete. */
    if (!is_complete(tally) || tally.other > notices + recovery_was_killed)
        return describe_tally(tally);
    return has_spool(trial) ? "a spool file is left" : NULL;
}

static bool run_trial(long number, uint64_t *seed, struct score *score, struct totals *totals)
{
    reset_fixture();
    for (int writer = 0; writer < WRITERS; writer++)
        score->of[writer].lines = 0;
    struct trial trial = {
        .settings =
            text_of("%s", given_settings ? given_settings
                                         : variants[random_below(seed, COUNT_OF(variants))]),
        .score = score,
        .seed = random_next(seed),
    };
    const char *const name = text_of("kill %ld (%s)", number, trial.settings);

    /* The log turns busy after some 5 ms of lines. Some kills fall within open. */
    struct child child = start_child(victim, &trial);
    trial.victim = child.pid;
    const bool early = random_below(seed, 16) == 0;
    if (!early && !EVENTUALLY(total_score(score) > 0))
        return fail_trial(name, kill_after(child, 0), "nothing was logged");
    child = kill_after(child, random_below(seed, early ? 3000 : 30000));
    if (child.signal != SIGKILL)
        return fail_trial(name, child, describe_end(child));
    const bool torn = log_ends_mid_line();
    trial.cut_while_quiet = torn && log_ends_at_page_boundary() && !has_spool(&trial);
    totals->torn_by_kill += torn;
    totals->cut_while_quiet += trial.cut_while_quiet;

    bool recovery_was_killed = false;
    if (random_below(seed, 4) == 0) {
        child = kill_after(start_child(start, trial.settings), random_below(seed, 15000));
        recovery_was_killed = child.signal == SIGKILL;
        totals->recoveries_killed += recovery_was_killed;
    }
    child = run_child(start, trial.settings);
    const char *const fault =
        child.code == 0 ? judge(&trial, recovery_was_killed, totals) : describe_end(child);
    return !fault || fail_trial(name, child, fault);
}

int main(int argc, char **argv)
{
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    uint64_t seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    if (count <= 0 || argc > 4) {
        fputs("Usage: kills COUNT [SEED [SETTINGS]]\n", stderr);
        return 2;
    }
    given_settings = argc > 3 ? argv[3] : NULL;
    started = time(NULL);
    clean_environment();
    struct score *const score = share_score();
    struct totals totals = {0};
    for (long number = 1; number <= count; number++)
        if (!run_trial(number, &seed, score, &totals))
            return 1;
    printf("%ld kills, %ld lines: 0 lost or repeated. %ld kills left lines in the spool, "
           "%ld cut a write (%ld in a quiet log), and %ld recoveries were killed too.\n",
           count, totals.lines, totals.recoveries, totals.torn_by_kill, totals.cut_while_quiet,
           totals.recoveries_killed);
    return 0;
}
