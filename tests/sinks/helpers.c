#include "sinks/helpers.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/hooks.h"
#include "os/time.h"

void log_range(int writer, long first, long end, size_t size)
{
    for (long number = first; number < end; number++)
        CROSSLOG_INFO(NUMBERED(writer, number, size));
}

struct lines log_files(void)
{
    glob_t found = {0};
    const int result = glob(text_of("%s.*T*", log_path()), 0, NULL, &found);
    MUST(result == 0 || result == GLOB_NOMATCH);
    struct lines files = {lasting((found.gl_pathc + 1) * sizeof(char *)), 0};
    for (; files.count < found.gl_pathc; files.count++)
        files.at[files.count] = text_of("%s", found.gl_pathv[files.count]);
    files.at[files.count++] = text_of("%s", log_path());
    globfree(&found);
    return files;
}

struct tally tally_log_files(int writers, long lines_each)
{
    struct tally_builder *const builder = start_tally(writers);
    for (int writer = 0; writer < writers; writer++)
        tally_expect(builder, writer, lines_each);
    const struct lines files = log_files();
    for (size_t i = 0; i < files.count; i++)
        tally_add_file(builder, files.at[i]);
    return finish_tally(builder);
}

size_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

const char *capture_stderr(void)
{
    const char *const path = temp_path("stderr");
    /* Without O_APPEND the library uses pwritev2() here, which the hooks on writev() spare. */
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    MUST(dup2(fd, STDERR_FILENO) == STDERR_FILENO);
    close(fd);
    return path;
}

int make_stderr_a_journal(void)
{
    int ends[2];
    struct stat status;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && fstat(ends[1], &status) == 0);
    dup2(ends[1], STDERR_FILENO);
    setenv("JOURNAL_STREAM", text_of("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino),
           1);
    return ends[0];
}

static const char *_Atomic watched_call;
static atomic_int call_error;
static atomic_long call_count;
static atomic_size_t disk_room;

static int watch_call(const char *call)
{
    const char *const watched = watched_call;
    if (strncmp(call, watched, strlen(watched)) != 0)
        return 0;
    call_count++;
    return call_error;
}

void fail_calls(const char *call, int error)
{
    watched_call = call;
    call_error = error;
    call_count = 0;
    xl_hooks.fault = watch_call;
}

void remove_hooks(void)
{
    xl_hooks.fault = (int (*)(const char *))NULL;
    xl_hooks.shorten = (size_t(*)(size_t))NULL;
    xl_hooks.step = (void (*)(const char *))NULL;
}

void count_calls(const char *call)
{
    fail_calls(call, 0);
}

long calls_counted(void)
{
    return call_count;
}

static size_t take_disk_room(size_t size)
{
    if (disk_room == 0)
        call_error = ENOSPC;
    const size_t taken = size < disk_room ? size : disk_room;
    disk_room -= taken;
    return taken;
}

void fill_disk_after(size_t bytes)
{
    count_calls("writev");
    disk_room = bytes;
    xl_hooks.shorten = take_disk_room;
}

void set_wall_clock(int64_t seconds)
{
    xl_hooks.wall_offset_ns += seconds * XL_SECOND - xl_wall();
}

static atomic_bool reopened;

static void reopen(int signal)
{
    (void)signal;
    crosslog_reopen();
    reopened = true;
}

bool got_sighup(void)
{
    return reopened;
}

void reopen_on_sighup(void)
{
    const struct sigaction action = {.sa_handler = reopen, .sa_flags = SA_RESTART};
    MUST(sigaction(SIGHUP, &action, NULL) == 0);
}

struct endpoint find_endpoint(void)
{
    /* All of 127/8 is loopback, and a process id has at most 22 bits. */
    const uint32_t host = UINT32_C(0x7f800000) | (uint32_t)getpid();
    struct endpoint endpoint = {.address = {.sin_family = AF_INET, .sin_addr = {htonl(host)}}};
    struct sockaddr *const address = (struct sockaddr *)&endpoint.address;
    socklen_t size = sizeof endpoint.address;
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    MUST(bind(fd, address, size) == 0 && getsockname(fd, address, &size) == 0);
    close(fd);
    endpoint.host = text_of("%s", inet_ntoa(endpoint.address.sin_addr));
    endpoint.port = ntohs(endpoint.address.sin_port);
    return endpoint;
}

int listen_on(int family, int type, const void *address, socklen_t size)
{
    const int fd = socket(family, type | SOCK_CLOEXEC, 0);
    const struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    MUST(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    MUST(bind(fd, address, size) == 0);
    MUST(type == SOCK_DGRAM || listen(fd, 16) == 0);
    return fd;
}

int listen_at(struct endpoint endpoint, int type)
{
    return listen_on(AF_INET, type, &endpoint.address, sizeof endpoint.address);
}

const char *snippet(const char *page, const char *language)
{
    const char *const fence = text_of("```%s\n", language);
    const char *start = strstr(read_file(text_of(SOURCE_ROOT "/docs/%s", page), NULL), fence);
    cr_assert_not_null(start);
    start += strlen(fence);
    return text_of("%.*s", (int)(strstr(start, "```") - start), start);
}

const char *replace(const char *text, const char *old, const char *new)
{
    assert_contains(text, old);
    const char *done = "";
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        done = text_of("%s%.*s%s", done, (int)(at - text), text, new);
    return text_of("%s%s", done, text);
}

/* Daemons live in a directory that is not on every user's path. */
void require_daemon(const char *name)
{
    setenv("PATH", text_of("%s:/usr/sbin", getenv("PATH")), 1);
    require_program(name);
}
