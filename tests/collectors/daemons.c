#include "collectors/daemons.h"

#include <arpa/inet.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define UNPACKED SOURCE_ROOT "/.build/syslog-ng"
#define SYSLOG_NG UNPACKED "/usr"
#define JOURNALD "/lib/systemd/systemd-journald"

static struct child running;
static const char *const *command;

/* A test that crashes leaves no daemon behind. */
static int execute(void *context)
{
    (void)context;
    char *const *argv;
    memcpy(&argv, &command, sizeof argv);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(argv[0], argv);
    _exit(127);
}

static void start_daemon(const char *const argv[])
{
    MUST(!running.pid);
    command = argv;
    running = start_child(execute, NULL);
}

void stop_daemon(void)
{
    if (!running.pid)
        return;
    kill(running.pid, SIGKILL);
    finish_child(running);
    running.pid = 0;
}

struct endpoint endpoint_at(const char *host, unsigned port)
{
    return (struct endpoint){{AF_INET, htons((uint16_t)port), {inet_addr(host)}, {0}}, host, port};
}

static int connect_to(int family, int type, const void *address, socklen_t size)
{
    const int fd = socket(family, type | SOCK_CLOEXEC, 0);
    if (connect(fd, address, size) == 0)
        return fd;
    close(fd);
    return -1;
}

int connect_locally(const char *path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return connect_to(AF_UNIX, type, &address, sizeof address);
}

static bool is_open(int fd)
{
    return fd >= 0 && close(fd) == 0;
}

static bool has_syslog_inputs(void)
{
    const struct sockaddr_in address = endpoint_at("127.0.0.1", 514).address;
    return is_open(connect_locally("/dev/log", SOCK_DGRAM)) &&
           strstr(read_file("/proc/self/net/udp", NULL), ":0202 0") &&
           is_open(connect_to(AF_INET, SOCK_STREAM, &address, sizeof address));
}

void start_rsyslog(void)
{
    require_daemon("rsyslogd");
    const char *const path = temp_path("rsyslog.conf");
    write_file(path, text_of("%s"
                             "template(name=\"line\" type=\"string\" string=\"%%programname%%"
                             "[%%procid%%] %%pri-text%%%%msg:::sp-if-no-1st-sp%%%%msg%%\\n\")\n"
                             "if $programname != \"rsyslogd\" then\n"
                             "    action(type=\"omfile\" file=\"%s\" template=\"line\")\n",
                             snippet("collectors.md", "rsyslog"), log_path()));
    start_daemon(ARGV("rsyslogd", "-n", "-iNONE", "-f", path));
    cr_assert(EVENTUALLY(has_syslog_inputs()), "%s", describe_child(finish_child(running)));
}

static const char *first_match(const char *pattern)
{
    glob_t found;
    MUST(glob(pattern, GLOB_NOCHECK, NULL, &found) == 0);
    const char *const path = text_of("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

void start_syslog_ng(void)
{
    require(access(SYSLOG_NG "/sbin/syslog-ng", X_OK) == 0, "syslog-ng, from .ci/syslog-ng");
    const char *const path = temp_path("syslog-ng.conf");
    const char *const inputs =
        replace(snippet("collectors.md", "syslog-ng"), "system()", "system(exclude-kmsg(yes))");
    write_file(path, text_of("@version: current\n%s"
                             "log { source(s_app); destination { file(\"%s\" template("
                             "\"$PROGRAM[$PID] $FACILITY.$LEVEL $MESSAGE\\n\")); }; };\n",
                             inputs, log_path()));
    const char *const libraries = text_of("LD_LIBRARY_PATH=%s:%s:%s", SYSLOG_NG "/lib/syslog-ng",
                                          first_match(SYSLOG_NG "/lib/*-linux-gnu*"),
                                          first_match(UNPACKED "/lib/*-linux-gnu*"));
    start_daemon(ARGV("env", libraries, (SYSLOG_NG "/sbin/syslog-ng"), "--foreground", "--no-caps",
                      "--module-path", first_match(SYSLOG_NG "/lib/syslog-ng/[0-9]*"), "-f", path,
                      "--persist-file=/run/persist", "--pidfile=/run/pid", "--control=/run/ctl"));
    cr_assert(EVENTUALLY(has_syslog_inputs()), "%s", describe_child(finish_child(running)));
}

void start_journald(void)
{
    require(access(JOURNALD, X_OK) == 0, JOURNALD);
    mkdir("/run/systemd", 0755);
    mkdir("/run/systemd/journald.conf.d", 0755);
    /* These keep it away from the kernel's log and audit settings, and from terminals. */
    write_file("/run/systemd/journald.conf.d/zz-test.conf",
               "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\nForwardToWall=no\n"
               "ForwardToSyslog=no\n");
    unlink("/dev/log");
    MUST(symlink("/run/systemd/journal/dev-log", "/dev/log") == 0);
    start_daemon(ARGV(JOURNALD));
    cr_assert(EVENTUALLY(is_open(connect_locally("/run/systemd/journal/socket", SOCK_DGRAM)) &&
                         is_open(connect_locally("/dev/log", SOCK_DGRAM))),
              "%s", describe_child(finish_child(running)));
}
