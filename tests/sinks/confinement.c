/* A program that confines itself after open keeps its file, and sleeps when it has no lines. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "defaults/state.h"
#include "sinks/helpers.h"

enum { LINES = 3000, UNAVAILABLE = 77 };

static const char *directory(void)
{
    return temp_path("logs");
}

/* The new root has the same directories, so the path would lead to a new file. */
static bool change_root(void)
{
    return chroot(temp_path("root")) == 0 && chdir("/") == 0;
}

static bool change_root_to_the_directory(void)
{
    return chroot(directory()) == 0 && chdir("/") == 0;
}

static bool hide_the_directory(void)
{
    return mount(temp_path("root"), directory(), NULL, MS_BIND, NULL) == 0;
}

static bool drop_privileges(void)
{
    return setgid(65534) == 0 && setuid(65534) == 0;
}

static bool allow_no_descriptor(void)
{
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0;
}

static bool allow_no_thread(void)
{
    return setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}) == 0 && drop_privileges();
}

static bool use_landlock(void)
{
    const struct landlock_ruleset_attr all = {(LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
    const long rules = syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0);
    return rules >= 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_landlock_restrict_self, rules, 0) == 0;
}

#define REFUSE(call)                                                                               \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

static bool use_seccomp(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_poll
        REFUSE(SYS_poll),
#endif
        REFUSE(SYS_ppoll),
        REFUSE(SYS_openat),
        REFUSE(SYS_newfstatat),
        REFUSE(SYS_pipe2),
        REFUSE(SYS_membarrier),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(filter), filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0;
}

static bool (*confine)(void);

static bool falls_asleep(void)
{
    const uint64_t before = log_stats().syscalls;
    sleep_ms(30);
    return log_stats().syscalls == before;
}

static int log_while_confined(void *mode)
{
    if (confine == hide_the_directory &&
        (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0))
        return UNAVAILABLE;
    open_log("file=%s/app.log mode=%s flush=1ms rotate=1G", directory(), (const char *)mode);
    log_range(0, 0, LINES, 20);
    MUST(crosslog_flush(-1) == 0);
    if (!confine())
        return UNAVAILABLE;
    for (long round = 1; round < 3; round++) {
        log_range(0, round * LINES, (round + 1) * LINES, 20);
        MUST(EVENTUALLY(log_stats().written == (uint64_t)(round + 1) * LINES));
        MUST(EVENTUALLY(falls_asleep()));
    }
    crosslog_close();
    /* A sanitizer's check at exit could not run here. */
    _exit(0);
}

static void check(bool (*way)(void))
{
    require_root();
    confine = way;
    const char *const inside = text_of("%s%s", temp_path("root"), directory());
    assert_exited(run_program(ARGV("mkdir", "-p", inside)), 0);
    static const char *const modes[] = {"auto", "background"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const struct child child = run_child(log_while_confined, text_of("%s", modes[i]));
        if (child.code == UNAVAILABLE)
            cr_skip_test("needs a kernel that allows it");
        assert_exited(child, 0);
        assert_complete(tally_file(temp_path("logs/app.log"), 1, 3L * LINES));
        cr_assert_eq(unlink(temp_path("logs/app.log")), 0);
        cr_assert_str_eq(run_program(ARGV("find", temp_dir(), "-name", "app.log*")).out, "");
    }
}

Test(confinement, chroot)
{
    check(change_root);
}

Test(confinement, chroot_around_the_log)
{
    check(change_root_to_the_directory);
}

Test(confinement, a_mount_over_the_directory)
{
    check(hide_the_directory);
}

Test(confinement, another_user)
{
    check(drop_privileges);
}

Test(confinement, no_descriptors)
{
    check(allow_no_descriptor);
}

Test(confinement, no_threads)
{
    check(allow_no_thread);
}

Test(confinement, landlock)
{
    check(use_landlock);
}

Test(confinement, seccomp)
{
    check(use_seccomp);
}

static int rotate_and_reopen_in_a_chroot(void *unused)
{
    (void)unused;
    open_log("mode=unbuffered rotate=1K keep=0 spool=none");
    MUST(change_root());
    log_range(0, 0, 50, 40);
    crosslog_reopen();
    log_range(0, 50, 60, 40);
    _exit(0);
}

Test(confinement, a_file_that_cannot_be_rotated_from_there_says_so_and_goes_on)
{
    require_root();
    const char *const inside = text_of("%s%s", temp_path("root"), log_path());
    assert_exited(run_program(ARGV("install", "-D", "/dev/null", inside)), 0);
    assert_exited(run_child(rotate_and_reopen_in_a_chroot, NULL), 0);
    assert_complete(tally_file(log_path(), 1, 60));
    assert_contains(read_file(log_path(), NULL), "The process no longer sees its directory");
    cr_assert(access(inside, F_OK) == 0 && size_of(inside) == 0);
}
