/*
 * A program for a sanitizer to watch. It has no race, but for the scenario of that name. Silent,
 * and exits with 0, when all its lines were written.
 *
 *     host SCENARIO MODE
 *
 * Its threads share only relaxed atomics, since any other would order them in the sanitizer's eyes,
 * and so hide a false report.
 */
#include "support/child.h"
#include "support/plain.h"
#include "support/tally.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 3, LINES = 1200, LONG_SIZE = 10000 };

/* Each worker's handler is a writer too. */
enum { WRITERS = 2 * WORKERS, SIGNAL_EVERY = 100 };

static const char *mode;

static int peek(atomic_int *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static void increase(atomic_int *count)
{
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* A small pool, so that pages pass from thread to thread. */
static void open_with(const char *settings)
{
    open_log("mode=%s memory=16K flush=2ms %s", mode, settings);
}

static void expect_complete(struct tally tally)
{
    if (!is_complete(tally))
        die("%s", describe_tally(tally));
}

/* Every kind of call */

static _Thread_local int handler_writer;
static _Thread_local long handler_lines;

static void log_from_handler(int signal)
{
    (void)signal;
    crosslog_emergency(CROSSLOG_LEVEL_INFO, NUMBERED(handler_writer, handler_lines++, 20));
}

static void log_line(int writer, long n)
{
    static struct crosslog_logger net = CROSSLOG_LOGGER("net");
    const long size = n % 97 == 0 ? LONG_SIZE : n % 300;
    if (n % 5 == 0)
        crosslog_printf(CROSSLOG_LEVEL_INFO, NUMBERED(writer, n, size));
    else if (n % 5 == 1)
        CROSSLOG_LOG_WITH(&net, WARN,
                          (crosslog_str("text", padding(50)), crosslog_double("real", 0.5)),
                          NUMBERED(writer, n, size));
    else
        CROSSLOG_INFO(NUMBERED(writer, n, size));
    CROSSLOG_LOG(&net, DEBUG, "at some levels: %.2f", (double)n / 3);
}

static void work(int writer, void *finished)
{
    handler_writer = WORKERS + writer;
    for (long n = 0; n < LINES; n++) {
        log_line(writer, n);
        if (n % SIGNAL_EVERY == 0) {
            raise(SIGUSR1);
            MUST(crosslog_set("level.net", n / SIGNAL_EVERY % 2 ? "debug" : NULL) == 0);
            sleep_ms(1);
        }
    }
    if (finished)
        increase(finished);
}

/* For the archives, oldest first, and then the log itself. */
static struct tally tally_work(void)
{
    struct tally_builder *const builder = start_tally(WRITERS);
    for (int writer = 0; writer < WRITERS; writer++)
        tally_expect(builder, writer, writer < WORKERS ? LINES : LINES / SIGNAL_EVERY);
    glob_t archives = {0};
    glob(text_of("%s.[0-9]*", log_path()), 0, NULL, &archives);
    for (size_t i = 0; i < archives.gl_pathc; i++)
        tally_add_file(builder, archives.gl_pathv[i]);
    globfree(&archives);
    tally_add_file(builder, log_path());
    return finish_tally(builder);
}

static void work_with(const char *settings)
{
    open_with(settings);
    run_team(WORKERS, work, NULL);
    MUST(crosslog_close() == 0);
    expect_complete(tally_work());
}

static void threads(void)
{
    work_with("");
}

static void rotation(void)
{
    work_with("rotate=64K keep=1000 format=json");
}

static void spool(void)
{
    work_with(text_of("spool='%s'", temp_path("spool")));
}

/* Threads that come and go, and take over the buffers of others that they were never joined to */

enum { VISITS = 30, LINES_PER_VISIT = 20 };

struct visit {
    int writer;
    long first;
};

static void *visit(void *context)
{
    const struct visit *const visit = context;
    char name[32];
    snprintf(name, sizeof name, "visitor-%d-%ld", visit->writer, visit->first);
    MUST(crosslog_name_thread(name) == 0 && crosslog_push(crosslog_str("visitor", name)) == 0);
    for (long n = visit->first; n < visit->first + LINES_PER_VISIT; n++) {
        MUST(crosslog_push(crosslog_int("line", n)) == 0);
        log_line(visit->writer, n);
        MUST(crosslog_pop() == 0);
    }
    return NULL;
}

static void start_visitors(int writer, void *unused)
{
    (void)unused;
    for (long i = 0; i < VISITS; i++) {
        struct visit next = {writer, i * LINES_PER_VISIT};
        pthread_t thread;
        MUST(pthread_create(&thread, NULL, visit, &next) == 0 && pthread_join(thread, NULL) == 0);
    }
}

/* It leaves the log open, for the exit drain. */
static void turnover(void)
{
    open_with("");
    run_team(WORKERS, start_visitors, NULL);
    MUST(crosslog_flush(-1) == 0);
    expect_complete(tally_file(log_path(), WORKERS, VISITS * LINES_PER_VISIT));
}

/* Close and open while others log */

static void reopen(void)
{
    /* Lines go to stderr while the log is closed. */
    const int original = dup(STDERR_FILENO);
    const int file = open(log_path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    MUST(dup2(file, STDERR_FILENO) == STDERR_FILENO);
    atomic_int finished = 0;
    struct team *const team = start_team(WORKERS, work, &finished);
    do {
        open_with("");
        sleep_ms(2);
        MUST(crosslog_close() == 0);
    } while (peek(&finished) < WORKERS);
    join_team(team);
    MUST(dup2(original, STDERR_FILENO) == STDERR_FILENO);

    /* A line to stderr can overtake those that the close is still writing. */
    struct tally tally = tally_work();
    tally.misplaced = 0;
    expect_complete(tally);
}

/* A callback, whose data only the log calls and the flush order */

static long requests[WORKERS][LINES], replies[WORKERS][LINES];
static long replies_made;

static void reply(void *context, enum crosslog_level level, const char *line, size_t length)
{
    (void)context;
    (void)level;
    char text[64] = {0};
    MUST(length < sizeof text);
    memcpy(text, line, length);
    int writer, n;
    MUST(sscanf(text, "request %d %d", &writer, &n) == 2);
    replies[writer][n] = requests[writer][n];
    replies_made++;
}

static void request(int writer, void *finished)
{
    for (int n = 0; n < LINES; n++) {
        requests[writer][n] = n + 1;
        if (n % SIGNAL_EVERY == 50)
            crosslog_emergency(CROSSLOG_LEVEL_INFO, "request %d %d", writer, n);
        else if (n % 5 == 0)
            crosslog_printf(CROSSLOG_LEVEL_INFO, "request %d %d", writer, n);
        else
            CROSSLOG_INFO("request %d %d", writer, n);
    }
    increase(finished);
}

static void callback(void)
{
    open_with("");
    MUST(crosslog_add_callback("format=raw", reply, NULL) == 0);
    atomic_int finished = 0;
    struct team *const team = start_team(WORKERS, request, &finished);
    MUST(EVENTUALLY(peek(&finished) == WORKERS));
    MUST(crosslog_flush(-1) == 0);
    MUST(replies_made == WORKERS * LINES);
    for (int writer = 0; writer < WORKERS; writer++)
        for (int n = 0; n < LINES; n++)
            MUST(replies[writer][n] == n + 1);
    join_team(team);
    MUST(crosslog_close() == 0);
}

/* A fork */

enum { FORK_LINES = 100 };

static int log_in_child(void *unused)
{
    (void)unused;
    for (long n = 0; n < FORK_LINES; n++)
        log_line(1, n);
    return 0;
}

static void fork_a_child(void)
{
    open_with("");
    for (long n = 0; n < FORK_LINES; n++) {
        log_line(0, n);
        if (n != FORK_LINES / 2)
            continue;
        const struct child child = run_child(log_in_child, NULL);
        if (child.code != 0 || child.err[0])
            die("%s", describe_child(child));
    }
    MUST(crosslog_close() == 0);
    expect_complete(tally_file(log_path(), 2, FORK_LINES));
}

/* The control: a log call must not count as synchronization between two threads that log */

static volatile int contested;

static void log_around_a_write(int number, void *turn)
{
    /* The first two turns get each thread's first call, which takes locks, out of the way. */
    for (int round = 0; round < 2; round++) {
        MUST(EVENTUALLY(peek(turn) == 2 * round + number));
        CROSSLOG_INFO("before the write");
        if (round == 1)
            contested = number;
        CROSSLOG_INFO("after the write");
        increase(turn);
    }
    MUST(EVENTUALLY(peek(turn) == 4));
}

static void race(void)
{
    open_with("flush=1h");
    atomic_int turn = 0;
    run_team(2, log_around_a_write, &turn);
}

static void run_loop(int number, void *stop)
{
    (void)number;
    while (!peek(stop)) {
        /* It fails while the log is closed. */
        (void)crosslog_loop_drain();
        sleep_ms(1);
    }
}

static void run_scenario(void (*scenario)(void))
{
    atomic_int stop = 0;
    struct team *const loop = strcmp(mode, "loop") == 0 ? start_team(1, run_loop, &stop) : NULL;
    scenario();
    increase(&stop);
    if (loop)
        join_team(loop);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"threads", threads}, {"turnover", turnover}, {"rotation", rotation}, {"spool", spool},
        {"reopen", reopen},   {"callback", callback}, {"fork", fork_a_child}, {"race", race},
    };
    MUST(argc == 3);
    mode = argv[2];
    clean_environment();
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = log_from_handler}, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            run_scenario(scenarios[i].run);
            return 0;
        }
    }
    die("There is no scenario \"%s\".", argv[1]);
}
