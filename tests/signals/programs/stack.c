/*
 * Prints how much stack crosslog_emergency() takes below its handler's frame, in the shared library
 * as it is installed, and fails if any figure is above the limit. The handler runs on an alternate
 * stack that is filled with a known byte: the lowest one that has changed gives the figure.
 */
#include "signals/fixture.h"
#include "support/pipe.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { LIMIT = 5120, FILLER = 0xa5, ROUNDS = 4 };

/* With half the slots taken, the handler drains in every mode. */
enum { BURST = 520 };

/* Sinks. Each function runs in the child that measures, and returns the settings that it needs. */

static void *discard(void *fd)
{
    char bytes[4096];
    while (read((int)(intptr_t)fd, bytes, sizeof bytes) > 0)
        continue;
    return NULL;
}

static void *accept_and_discard(void *fd)
{
    return discard((void *)(intptr_t)accept((int)(intptr_t)fd, NULL, NULL));
}

static void start_reader(void *(*reader)(void *), int fd)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, reader, (void *)(intptr_t)fd) == 0);
}

static const char *old_file(void)
{
    write_file("test.log", "a line from two days ago\n");
    const struct timespec then = {.tv_sec = time(NULL) - 2 * 86400};
    MUST(utimensat(AT_FDCWD, "test.log", (const struct timespec[]){then, then}, 0) == 0);
    return "";
}

static const char *stdout_pipe(void)
{
    int ends[2];
    MUST(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO);
    start_reader(discard, ends[0]);
    return "file=stdout";
}

static const char *fifo(void)
{
    struct test_pipe *const pipe = make_pipe();
    start_reading(pipe, 0);
    return text_of("file='%s'", pipe->path);
}

static const char *full_fifo(void)
{
    return text_of("file='%s'", make_full_pipe()->path);
}

static int serve(int type, const struct sockaddr *address, socklen_t size)
{
    const int fd = socket(address->sa_family, type, 0);
    MUST(bind(fd, address, size) == 0);
    MUST(type != SOCK_STREAM || listen(fd, 8) == 0);
    start_reader(type == SOCK_STREAM ? accept_and_discard : discard, fd);
    return fd;
}

static const char *unix_collector(int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *const path = text_of("%s/socket-%d", temp_dir(), (int)getpid());
    MUST(strlen(path) < sizeof address.sun_path);
    memcpy(address.sun_path, path, strlen(path) + 1);
    serve(type, (struct sockaddr *)&address, sizeof address);
    return text_of("file=none syslog='unix:%s'", path);
}

static const char *loopback_collector(int type)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int fd = serve(type, (struct sockaddr *)&address, size);
    MUST(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    return text_of("file=none syslog=%s:127.0.0.1:%d", type == SOCK_STREAM ? "tcp" : "udp",
                   ntohs(address.sin_port));
}

static const char *unix_datagram(void)
{
    return unix_collector(SOCK_DGRAM);
}

static const char *unix_stream(void)
{
    return unix_collector(SOCK_STREAM);
}

static const char *udp(void)
{
    return loopback_collector(SOCK_DGRAM);
}

static const char *tcp(void)
{
    return loopback_collector(SOCK_STREAM);
}

static void ignore_line(void *context, enum crosslog_level level, const char *line, size_t length)
{
    (void)context, (void)level, (void)line, (void)length;
}

static const char *callback(void)
{
    MUST(crosslog_add_callback("format=json", ignore_line, NULL) == 0);
    return "";
}

static const struct row {
    const char *name;
    const char *settings; /* NULL leaves the log closed */
    const char *(*make_sink)(void);
} rows[] = {
    {"closed log", NULL, NULL},
    {"text", "", NULL},
    {"json", "format=json source=on pid=on field.service=test", NULL},
    {"pattern", "pattern='{fields} {message} {file}:{line} {function} {pid} {time}'", NULL},
    {"source", "source=on color=always", NULL},
    {"local time", "time=local", NULL},
    {"sync", "sync=warn", NULL},
    {"rotate", "rotate=2K keep=1", NULL},
    {"rotate, sync", "rotate=16K keep=1 sync=warn time=local file_mode=0600", NULL},
    {"every", "every=daily keep=1 time=local", old_file},
    {"spool", "spool=spool", NULL},
    {"spool, rotate", "spool=spool rotate=2K keep=1 format=json", NULL},
    {"stdout pipe", "", stdout_pipe},
    {"FIFO", "", fifo},
    {"full FIFO", "overflow=drop", full_fifo},
    {"full disk", "file=/dev/full", NULL},
    {"unix datagram", "", unix_datagram},
    {"unix stream", "", unix_stream},
    {"UDP", "format=json", udp},
    {"TCP", "time=local", tcp},
    {"callback", "", callback},
    {"callback, spool", "spool=spool", callback},
    {"callback alone", "file=none", callback},
};

/* Measuring */

static unsigned char stack[1 << 17];
static volatile uintptr_t handler_frame;
static volatile enum crosslog_level handler_level;

static void log_from_handler(int signal)
{
    handler_frame = (uintptr_t)__builtin_frame_address(0);
    crosslog_emergency(handler_level, "signal %d: %s %p %f", signal, "text", (void *)stack, 1e300);
}

static void raise_at(enum crosslog_level level)
{
    handler_level = level;
    raise(SIGUSR1);
}

/* Lines for the handler's drain to format. */
static void log_pending(void)
{
    static struct crosslog_logger logger = CROSSLOG_LOGGER("net.tls");
    crosslog_push(crosslog_str("request", "caf\xc3\xa9\n"));
    crosslog_push(crosslog_double("share", 1e-300));
    CROSSLOG_INFO("%f %.300e %g %-20s %#x", 1e300, 5e-324, 0.1, "text", 255U);
    CROSSLOG_LOG_WITH(&logger, INFO, (crosslog_double("real", 1e300), crosslog_errno("error", 2)),
                      "%.40f", 1 / 3.);
    crosslog_pop();
    crosslog_pop();
}

static bool is_auto;

/* The result goes in the fixture, which is shared with the parent. */
static int measure(void *context)
{
    struct fixture *const fixture = context;
    const struct row *const row = &rows[fixture->variant];
    const char *const directory = text_of("%s.d", fixture->path);
    MUST(mkdir(directory, 0700) == 0 && chdir(directory) == 0);
    if (row->settings)
        open_fixture(fixture, text_of("file=test.log %s %s %s", row->settings,
                                      row->make_sink ? row->make_sink() : "",
                                      is_auto ? "mode=auto overflow=block" : ""));
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    handle(SIGUSR1, log_from_handler, SA_ONSTACK);
    /* Logs nothing, but has the dynamic linker bind this program's call. */
    raise_at(CROSSLOG_LEVEL_TRACE);
    memset(stack, FILLER, sizeof stack);
    raise_at(CROSSLOG_LEVEL_INFO);

    for (int round = 0; round < ROUNDS; round++) {
        log_pending();
        if (round % 2)
            crosslog_reopen();
        raise_at(round < 2 ? CROSSLOG_LEVEL_WARN : CROSSLOG_LEVEL_FATAL);
    }
    log_pending();
    for (int i = 0; i < BURST && (fixture->mode == BACKGROUND || fixture->mode == LOOP); i++)
        raise_at(CROSSLOG_LEVEL_INFO);

    size_t lowest = 0;
    while (stack[lowest] == FILLER)
        lowest++;
    fixture->returned[0] = (long)(handler_frame - (uintptr_t)&stack[lowest]);
    /* An exit drain would wait for the sinks that take nothing. */
    _exit(0);
}

int main(void)
{
    clean_environment();
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    long most = 0;
    printf("%-16s %10s %10s %10s %10s %10s\n", "bytes", "background", "buffered", "unbuffered",
           "loop", "auto");
    for (int row = 0; row < (int)COUNT_OF(rows); row++) {
        printf("%-16s", rows[row].name);
        for (int column = 0; column <= MODES; column++) {
            is_auto = column == MODES;
            struct fixture *const fixture = make_fixture(is_auto ? BACKGROUND : (enum mode)column);
            fixture->variant = row;
            const struct child child = run_child(measure, fixture);
            if (child.code != 0)
                die("%s: %s", rows[row].name, describe_child(child));
            const long used = fixture->returned[0];
            printf(" %10ld", used);
            most = used > most ? used : most;
        }
        printf("\n");
    }
    printf("The most is %ld, and the limit is %d.\n", most, LIMIT);
    return most > LIMIT;
}
