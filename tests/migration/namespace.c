#include "migration/namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "sinks/helpers.h"

static void replace_dev(void)
{
    static const char *const kept[] = {"null", "zero", "urandom"};
    const char *const dev = temp_path("dev");
    MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    MUST(mkdir(dev, 0755) == 0 && mount("tmpfs", dev, "tmpfs", 0, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const char *const path = text_of("%s/%s", dev, kept[i]);
        write_file(path, "");
        MUST(mount(text_of("/dev/%s", kept[i]), path, NULL, MS_BIND, NULL) == 0);
    }
    const char *const shared = text_of("%s/shm", dev);
    MUST(mkdir(shared, 0) == 0 && chmod(shared, 01777) == 0);
    MUST(mount(dev, "/dev", NULL, MS_MOVE, NULL) == 0);
}

static void start_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    MUST(fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0);
    close(fd);
}

static void replace_file(const char *path, const char *text)
{
    const char *const own = temp_path(strrchr(path, '/') + 1);
    write_file(own, text);
    MUST(mount(own, path, NULL, MS_BIND, NULL) == 0 || errno == ENOENT);
}

void set_hosts(const char *text)
{
    write_file(temp_path("hosts"), text);
}

static bool would_be_hidden(const char *path)
{
    return strstr(path, "/dev/") || strncmp(path, "/run/", 5) == 0;
}

void enter_empty_namespace(void)
{
    if (would_be_hidden(temp_dir()) || would_be_hidden(BUILD_ROOT) ||
        unshare(CLONE_NEWNS | CLONE_NEWNET) < 0)
        cr_skip_test("needs the right to make namespaces, and no files under /dev or /run");
    replace_dev();
    start_loopback();
    replace_file("/etc/hosts", "127.0.0.1 localhost\n");
    replace_file("/etc/host.conf", "multi on\n");
    replace_file("/etc/resolv.conf", "");
    replace_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n");
    replace_file("/etc/machine-id", "0123456789abcdef0123456789abcdef\n");
    MUST(mount("/dev/null", "/proc/kmsg", NULL, MS_BIND, NULL) == 0 || errno == ENOENT);
    MUST(mount("tmpfs", "/run", "tmpfs", 0, NULL) == 0);
    MUST(mount("tmpfs", "/var/log", "tmpfs", 0, NULL) == 0);
}

int enter_private_namespace(void)
{
    enter_empty_namespace();
    const struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    return listen_on(AF_UNIX, SOCK_DGRAM, &address, sizeof address);
}

const char *received(int collector)
{
    const char *all = "";
    char text[4096];
    for (ssize_t size; (size = recv(collector, text, sizeof text - 1, MSG_DONTWAIT)) > 0;) {
        text[size] = '\0';
        const int priority_size = (int)strcspn(text, ">") + 1;
        const char *const tag = text + priority_size + strlen("Jan  5 06:15:00 ");
        const int tag_size = (int)strcspn(tag, "[:");
        const bool has_pid = tag[tag_size] == '[';
        all = text_of("%s%.*s%.*s%s%s\n", all, priority_size, text, tag_size, tag,
                      has_pid ? "[]" : "", strchr(tag, ':'));
    }
    return all;
}

void require_preload(void)
{
    if (is_sanitized())
        cr_skip_test("needs a build with no sanitizer");
}
