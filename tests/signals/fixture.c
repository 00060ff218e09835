#include "signals/fixture.h"

#include <glob.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LINE_SIZE = 40 };

static const char *const modes[MODES] = {"background", "buffered", "unbuffered", "loop"};

struct fixture *make_fixture(enum mode mode)
{
    static int made;
    struct fixture *const fixture =
        mmap(NULL, sizeof *fixture, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(fixture != MAP_FAILED);
    fixture->mode = mode;
    fixture->path = temp_path(text_of("fixture-%d.log", made++));
    return fixture;
}

const char *fixture_settings(const struct fixture *fixture, const char *more)
{
    return text_of("file='%s' mode=%s flush=60s %s", fixture->path, modes[fixture->mode], more);
}

void open_fixture(const struct fixture *fixture, const char *settings)
{
    open_log("%s", fixture_settings(fixture, settings));
}

void forget_fault_handlers(void)
{
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        handle(faults[i], SIG_DFL, 0);
}

void open_catching_in_front(const struct fixture *fixture, const char *settings)
{
    open_fixture(fixture, settings);
    MUST(crosslog_catch_crashes() == 0);
    /* A flusher writes the first line at once. After that it waits for the interval. */
    CROSSLOG_INFO("catching");
    MUST(crosslog_flush(-1) == 0);
}

void open_catching(const struct fixture *fixture, const char *settings)
{
    forget_fault_handlers();
    open_catching_in_front(fixture, settings);
}

void log_next_sized(struct fixture *fixture, int writer, size_t size)
{
    CROSSLOG_INFO(NUMBERED(writer, fixture->returned[writer], size));
    fixture->returned[writer]++;
}

void log_next(struct fixture *fixture, int writer, long lines)
{
    for (long i = 0; i < lines; i++)
        log_next_sized(fixture, writer, LINE_SIZE);
}

void log_next_emergency(struct fixture *fixture, int writer)
{
    crosslog_emergency(CROSSLOG_LEVEL_INFO, NUMBERED(writer, fixture->returned[writer], LINE_SIZE));
    fixture->returned[writer]++;
}

static atomic_bool stopping;

/* In bursts, so that the file stays small however long the test takes. */
static void keep_logging(int writer, void *fixture)
{
    while (!stopping) {
        log_next(fixture, writer, 50);
        sleep_ms(1);
    }
}

struct team *start_writers(struct fixture *fixture, int count)
{
    struct team *const team = start_team(count, keep_logging, fixture);
    for (int writer = 0; writer < count; writer++)
        MUST(EVENTUALLY(fixture->returned[writer] > 0));
    return team;
}

void stop_writers(struct team *team)
{
    stopping = true;
    join_team(team);
}

void snapshot_returned(struct fixture *fixture)
{
    for (int writer = 0; writer < WRITERS; writer++)
        fixture->promised[writer] = fixture->returned[writer];
    fixture->has_snapshot = true;
}

/* The archives, oldest first, and then the log itself. */
static glob_t list_files(const struct fixture *fixture)
{
    glob_t files = {0};
    glob(text_of("%s.[0-9]*", fixture->path), 0, NULL, &files);
    glob(fixture->path, files.gl_pathc ? GLOB_APPEND : 0, NULL, &files);
    return files;
}

struct tally tally_fixture(const struct fixture *fixture)
{
    struct tally_builder *const builder = start_tally(WRITERS);
    for (int writer = 0; writer < WRITERS; writer++)
        tally_expect(builder, writer,
                     fixture->has_snapshot ? fixture->promised[writer] : fixture->returned[writer]);
    glob_t files = list_files(fixture);
    for (size_t i = 0; i < files.gl_pathc; i++)
        tally_add_file(builder, files.gl_pathv[i]);
    globfree(&files);
    return finish_tally(builder);
}

bool is_kept(struct tally tally)
{
    tally.repeated = 0;
    return is_complete(tally);
}

size_t count_logged(const struct fixture *fixture, const char *part)
{
    size_t count = 0;
    glob_t files = list_files(fixture);
    for (size_t i = 0; i < files.gl_pathc; i++)
        count += count_containing(read_lines(files.gl_pathv[i]), part);
    globfree(&files);
    return count;
}

const char *describe_fixture(const struct fixture *fixture)
{
    enum { TAIL = 1500 };
    size_t size;
    const char *const log = read_file(fixture->path, &size);
    return text_of("mode=%s, variant %d; the log ends:\n%s", modes[fixture->mode], fixture->variant,
                   log + (size > TAIL ? size - TAIL : 0));
}

void handle(int signal, void (*handler)(int), int flags)
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    MUST(sigaction(signal, &action, NULL) == 0);
}

__attribute__((noinline)) void fault(void)
{
    volatile char *volatile const target = BAD_ADDRESS;
    *target = 1;
}

/* Calling through a pointer keeps the compiler from making a loop of it. */
static void descend(void);
static void (*volatile deeper)(void) = descend;

static void descend(void)
{
    deeper();
    deeper = descend;
}

void overflow_stack(void)
{
    /* Without a limit, the main stack would grow until memory ran out. */
    const rlim_t most = 1 << 20;
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = limit.rlim_cur < most ? limit.rlim_cur : most;
    MUST(setrlimit(RLIMIT_STACK, &limit) == 0);
    descend();
}

void park(void)
{
    for (;;)
        pause();
}
