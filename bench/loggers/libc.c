/*
 * The baselines that need no library. `naive` is snprintf and one write for each line; `stdio` is
 * fprintf into a 64 KB buffer. Neither escapes anything.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "harness/machine.h"
#include "loggers/logger.h"

#define TEXT_PREFIX "%s INFO  [%s] "
#define JSON_PREFIX "{\"time\":\"%s\",\"level\":\"info\",\"thread\":\"%s\","
#define STAMPS stamp_now(), stamp_thread()

static int fd;
static FILE *stream; /* NULL for `naive` */

static void open_naive(const struct job *job)
{
    fd = open(job_path(job), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno("cannot open %s", job_path(job));
}

static void open_stdio(const struct job *job)
{
    static char buffer[64 * KB];
    open_naive(job);
    stream = fdopen(fd, "a");
    if (!stream)
        fail_errno("cannot open %s", job_path(job));
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
}

static void flush(void)
{
    if (stream && (fflush(stream) != 0 || ferror(stream)))
        fail_errno("cannot write the log");
}

PRINTF_LIKE(1, 2) static void print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (stream) {
        vfprintf(stream, format, values);
    } else {
        char line[MAX_LINE_SIZE + KB];
        write_all(fd, line, (size_t)vsnprintf(line, sizeof line, format, values));
    }
    va_end(values);
}

static void log_request(const struct event *event, long id)
{
    print_line(TEXT_PREFIX REQUEST_FORMAT "\n", STAMPS, id, event->text, event->status,
               event->took);
}

static void log_constant(const struct event *event, long id)
{
    (void)event;
    (void)id;
    print_line(TEXT_PREFIX CONSTANT_MESSAGE "\n", STAMPS);
}

static void log_integers(const struct event *event, long id)
{
    print_line(TEXT_PREFIX INTEGERS_FORMAT "\n", STAMPS, id, event->status, event->bytes);
}

static void log_string(const struct event *event, long id)
{
    (void)id;
    print_line(TEXT_PREFIX "%s\n", STAMPS, event->text);
}

static void log_json(const struct event *event, long id)
{
    print_line(JSON_PREFIX JSON_FORMAT "}\n", STAMPS, id, event->text, event->status, event->took,
               event->cached ? "true" : "false");
}

#define DEFINE_SITE(number, words, parts, ...)                                                     \
    static void log_site_##number(const struct event *event, long id)                              \
    {                                                                                              \
        (void)event;                                                                               \
        print_line(TEXT_PREFIX words parts "\n", STAMPS, __VA_ARGS__);                             \
    }
FOR_EACH_MIX_SITE(DEFINE_SITE, MIX_AS_PRINTF)

static log_call *const mix[MIX_SITES] = MIX_TABLE;

/* A user's line may hold NULs and be of any length, so it is copied, not formatted. */
static void log_input_naive(const struct event *event, long id)
{
    (void)id;
    char line[MAX_LINE_SIZE + KB];
    const size_t prefix = (size_t)snprintf(line, sizeof line, TEXT_PREFIX, STAMPS);
    if (event->length <= MAX_LINE_SIZE) {
        memcpy(line + prefix, event->text, event->length);
        line[prefix + event->length] = '\n';
        write_all(fd, line, prefix + event->length + 1);
        return;
    }
    const union {
        const char *given;
        void *for_writev;
    } text = {event->text};
    char newline = '\n';
    const struct iovec parts[] = {{line, prefix}, {text.for_writev, event->length}, {&newline, 1}};
    if (writev(fd, parts, COUNT_OF(parts)) < 0)
        fail_errno("cannot write the log");
}

static void log_input_stdio(const struct event *event, long id)
{
    (void)id;
    flockfile(stream);
    fprintf(stream, TEXT_PREFIX, STAMPS);
    fwrite(event->text, 1, event->length, stream);
    putc('\n', stream);
    funlockfile(stream);
}

static void log_nothing(const struct event *event, long id)
{
    (void)event;
    (void)id;
}

/* One for each site, so that a jump to it is as hard to predict as in a real logger. */
#define DEFINE_EMPTY_SITE(number, ...)                                                             \
    static void skip_site_##number(const struct event *event, long id)                             \
    {                                                                                              \
        log_nothing(event, id);                                                                    \
    }
FOR_EACH_MIX_SITE(DEFINE_EMPTY_SITE, MIX_AS_PRINTF)

#define EMPTY_ENTRY(number, ...) skip_site_##number,
static log_call *const empty_mix[MIX_SITES] = {FOR_EACH_MIX_SITE(EMPTY_ENTRY, MIX_AS_PRINTF)};

/* The kernel's own count of writes. It leaves out the futex calls of a contended stream. */
static struct call_counts count_calls(void)
{
    const double writes = proc_number("/proc/self/io", "syscw");
    return (struct call_counts){.syscalls = writes, .writes = writes};
}

const struct logger no_logger = {
    .open = open_naive,
    .flush = flush,
    .request = log_nothing,
    .constant = log_nothing,
    .integers = log_nothing,
    .string = log_nothing,
    .json = log_nothing,
    .mix = empty_mix,
    .input = log_nothing,
};

const struct logger naive_logger = {
    .open = open_naive,
    .flush = flush,
    .request = log_request,
    .string = log_string,
    .input = log_input_naive,
    .count_calls = count_calls,
};

const struct logger stdio_logger = {
    .open = open_stdio,
    .flush = flush,
    .request = log_request,
    .constant = log_constant,
    .integers = log_integers,
    .string = log_string,
    .json = log_json,
    .mix = mix,
    .input = log_input_stdio,
    .count_calls = count_calls,
};
