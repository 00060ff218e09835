/*
 * A service's life, compressed: threads come and go, children are forked, a timer's handler
 * logs, and the file rotates. The parent watches its memory and descriptors, and accounts for
 * the archives as they age, so that a long run needs little disk.
 *
 *     soak SECONDS
 */
#include "stress/trial.h"

#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = WRITERS - 2, FORKED = WRITERS - 2, HANDLER = WRITERS - 1 };

/* A stalled process may still append to an archive, so the newest are left alone. */
enum { YOUNG_ARCHIVES = 64 };

/* More than the pool and the buffers, which are touched only as they are needed. */
enum { GROWTH_ALLOWED_KB = 3072 };

static struct score *score;
static atomic_bool over;

static void log_a_while(int writer)
{
    uint64_t seed = (uint64_t)(score_of(score, writer) * WRITERS + writer);
    for (size_t bursts = 1 + random_below(&seed, 10); bursts > 0; bursts--) {
        for (int i = 0; i < 4; i++)
            log_next_line(score, writer, &seed);
        sleep_ms(1);
    }
}

static void live_briefly(int unused, void *writer)
{
    (void)unused;
    log_a_while(*(const int *)writer);
}

static void write_until_over(int writer, void *unused)
{
    (void)unused;
    while (!atomic_load(&over)) {
        if (writer == 0)
            log_a_while(writer);
        else
            run_team(1, live_briefly, &writer);
    }
}

static void on_timer(int number)
{
    static atomic_flag running = ATOMIC_FLAG_INIT; /* on another thread */
    (void)number;
    if (atomic_flag_test_and_set(&running))
        return;
    log_next_emergency(score, HANDLER);
    if (score_of(score, HANDLER) % 100 == 0)
        crosslog_reopen();
    atomic_flag_clear(&running);
}

static void set_timer(suseconds_t interval)
{
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, interval}, {0, interval}}, NULL) == 0);
}

static void fork_a_writer(void)
{
    const pid_t pid = fork();
    MUST(pid >= 0);
    if (pid == 0) {
        log_a_while(FORKED);
        exit(0);
    }
    int status = -1;
    MUST(waitpid(pid, &status, 0) == pid && status == 0);
}

static int serve_until_terminated(void *unused)
{
    (void)unused;
    struct pollfd terminated = {crosslog_signal_pipe((const int[]){SIGTERM}, 1), POLLIN, 0};
    MUST(terminated.fd >= 0);
    open_log("mode=auto memory=256K flush=5ms rotate=1M");
    MUST(crosslog_catch_crashes() == 0);
    const struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    MUST(sigaction(SIGALRM, &action, NULL) == 0);
    set_timer(2000);

    struct team *const team = start_team(THREADS, write_until_over, NULL);
    while (poll(&terminated, 1, 20) <= 0)
        fork_a_writer();
    atomic_store(&over, true);
    join_team(team);
    signal(SIGALRM, SIG_IGN);

    MUST(crosslog_close() == 0);
    const struct crosslog_stats stats = log_stats();
    MUST(stats.accepted == (uint64_t)(total_score(score) - score_of(score, FORKED)));
    MUST(stats.accepted == stats.written + stats.lost && stats.lost == stats.lost_emergency);
    return 0;
}

/* Oldest first. Returns how many it took. */
static size_t consume_archives(struct tally_builder *builder, size_t spared)
{
    glob_t archives;
    if (glob(text_of("%s.*", log_path()), 0, NULL, &archives) != 0)
        return 0;
    size_t taken = 0;
    for (; taken + spared < archives.gl_pathc; taken++) {
        tally_add_file(builder, archives.gl_pathv[taken]);
        unlink(archives.gl_pathv[taken]);
    }
    globfree(&archives);
    return taken;
}

struct range {
    long least, most;
};

struct usage {
    struct range kb, descriptors;
};

static void widen(struct range *range, long value)
{
    range->least = value < range->least ? value : range->least;
    range->most = value > range->most ? value : range->most;
}

static struct usage watch(pid_t pid, int64_t duration, struct tally_builder *builder,
                          size_t *archives)
{
    struct usage usage = {{LONG_MAX, 0}, {LONG_MAX, 0}};
    const int64_t end = now_ms() + duration;
    for (int samples = 0; samples < 5 || now_ms() < end; samples++) {
        sleep_ms(50);
        widen(&usage.kb, resident_kb(pid));
        widen(&usage.descriptors, (long)count_descriptors(pid));
        *archives += consume_archives(builder, YOUNG_ARCHIVES);
    }
    return usage;
}

static bool every_writer_has_begun(void)
{
    for (int writer = 0; writer < WRITERS; writer++) {
        if (score_of(score, writer) == 0)
            return false;
    }
    return true;
}

static bool passes(int64_t duration)
{
    struct tally_builder *const builder = start_tally(WRITERS);
    const char *const path = log_path();
    score = share_score();
    struct child child = start_child(serve_until_terminated, NULL);
    const bool begun = EVENTUALLY(every_writer_has_begun());

    size_t archives = 0;
    const struct usage early = watch(child.pid, duration / 4, builder, &archives);
    watch(child.pid, duration / 2, builder, &archives);
    const struct usage late = watch(child.pid, duration / 4, builder, &archives);
    kill(child.pid, SIGTERM);
    child = finish_child(child);

    archives += consume_archives(builder, 0);
    tally_add_file(builder, path);
    expect_score(builder, score);
    const struct tally tally = finish_tally(builder);
    printf("soak: %ld lines and %ld reported lost in %zu files; KB resident: %ld-%ld early, "
           "%ld-%ld late; descriptors: %ld-%ld early, %ld-%ld late\n",
           tally.seen, tally.lost, archives + 1, early.kb.least, early.kb.most, late.kb.least,
           late.kb.most, early.descriptors.least, early.descriptors.most, late.descriptors.least,
           late.descriptors.most);

    if (!begun || child.code != 0 || child.err[0])
        return fail_trial("soak", child, "the service did not run cleanly");
    if (!is_accounted(tally) || tally.other)
        return fail_trial("soak", child, describe_tally(tally));
    if (late.kb.least > early.kb.most + GROWTH_ALLOWED_KB && !is_sanitized())
        return fail_trial("soak", child, "memory grew");
    if (late.descriptors.least > early.descriptors.most)
        return fail_trial("soak", child, "descriptors leaked");
    return true;
}

int main(int argc, char **argv)
{
    char *end = NULL;
    const long seconds = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    if (seconds < 1 || seconds > 86400 || *end) {
        fputs("Usage: soak SECONDS, from 1 to 86400\n", stderr);
        return 2;
    }
    clean_environment();
    return passes(seconds * 1000) ? 0 : 1;
}
