/*
 * The least that a logger could do for the request line. The call floor reads the counter and
 * copies the arguments to a ring that nobody reads. The CPU floor also writes as many ready-made
 * bytes as the lines would have.
 */
#include <fcntl.h>
#include <string.h>

#include "harness/clock.h"
#include "loggers/logger.h"

enum { RING_RECORDS = 4096, HALF_NAME = 4 };

struct record {
    uint64_t ticks;
    long id;
    double took;
    int status;
    char user[2 * HALF_NAME];
};

static struct record ring[RING_RECORDS];
static size_t recorded;

static int fd;
static char filler[FLOOR_BATCH];
static double line_size;
static size_t batch_lines;
static size_t pending_lines;

static void open_floor(const struct job *job)
{
    fd = open(job_path(job), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno("cannot open %s", job_path(job));
    memset(filler, 'x', sizeof filler);
    line_size = workload_line_size(job);
    batch_lines = (size_t)(FLOOR_BATCH / line_size);
}

static void record(const struct event *event, long id)
{
    struct record *to = &ring[recorded++ % RING_RECORDS];
    to->ticks = read_ticks_unfenced();
    to->id = id;
    to->took = event->took;
    to->status = event->status;
    /* A user's name has 4 to 8 bytes with its NUL, so two moves that may overlap copy it. */
    const size_t rest = event->length + 1 - HALF_NAME;
    memcpy(to->user, event->text, HALF_NAME);
    memcpy(to->user + rest, event->text + rest, HALF_NAME);
    /* Keeps the compiler from dropping stores that nothing reads. */
    __asm__ volatile("" : : "r"(to) : "memory");
}

static void write_pending(void)
{
    write_all(fd, filler, (size_t)((double)pending_lines * line_size));
    pending_lines = 0;
}

static void record_and_write(const struct event *event, long id)
{
    record(event, id);
    if (++pending_lines == batch_lines)
        write_pending();
}

const struct logger call_floor_logger = {
    .open = open_floor,
    .flush = write_pending,
    .request = record,
    .is_floor = true,
};

const struct logger cpu_floor_logger = {
    .open = open_floor,
    .flush = write_pending,
    .request = record_and_write,
    .is_floor = true,
};
