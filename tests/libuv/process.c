#include "process.h"

#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/process.h"
#include "os/sys.h"
#include "os/uring.h"

void require_ring(void)
{
    setenv("UV_USE_IO_URING", "1", 1);
    xl_uring_open();
    xl_uring_close();
    if (atomic_exchange(&xl_uring_in_use, false))
        return;
    const char *const why = xl_uring_reason;
    const char *const expected = getenv("CROSSLOG_TEST_EXPECT_RING");
    cr_assert(!expected || strcmp(expected, "1") != 0, "no io_uring: %s", why);
    cr_skip_test("no io_uring: %s", why);
}

bool writes_take_the_ring(void)
{
    return strcmp(crosslog_backend(NULL), "io_uring") == 0;
}

/* The start of each file that matches. One that has vanished meanwhile is empty. */
static struct lines read_all(const char *pattern, size_t size)
{
    glob_t files;
    MUST(glob(pattern, 0, NULL, &files) == 0);
    const struct lines texts = {lasting(files.gl_pathc * sizeof(char *)), files.gl_pathc};
    for (size_t i = 0; i < texts.count; i++) {
        texts.at[i] = lasting(size);
        xl_read_small_file(files.gl_pathv[i], texts.at[i], size);
    }
    globfree(&files);
    return texts;
}

struct threads count_threads_of(pid_t process)
{
    const struct lines names =
        read_all(text_of("/proc/%d/task/*/comm", process), XL_KERNEL_NAME_SIZE + 1);
    return (struct threads){
        .ordinary = count_containing(names, "\n") - count_containing(names, "iou-"),
        .polling = count_containing(names, "iou-sqp-"),
    };
}

/* libuv's other ring, for epoll, has 256 entries. */
long ring_submissions(void)
{
    static const char label[] = "\nSqTail:";
    const struct lines infos = read_all("/proc/self/fdinfo/*", 256);
    for (size_t i = 0; i < infos.count; i++)
        if (strstr(infos.at[i], "SqMask:\t0x3f\n") && strstr(infos.at[i], label))
            return strtol(strstr(infos.at[i], label) + strlen(label), NULL, 10);
    return -1;
}

void filter_system_call(unsigned number, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {.len = COUNT_OF(code), .filter = code};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
}

void log_assorted(int writer, long from, long to)
{
    for (long n = from; n < to; n++)
        CROSSLOG_INFO(NUMBERED(writer, n, n * 37 % 300));
}
