/*
 * Forks while the process exits, with the settings in $CROSSLOG. Exits with 0 if the child has the
 * signal mask of the thread that forked, and ends as it should.
 *
 *     exiting during|after log|crash|signal
 *
 * The first word places the fork relative to the library's exit drain. The second says what the
 * child does.
 */
#include "signals/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool forks_during_exit;
static const char *action;
static pid_t parent;
static int signal_fd;
static struct team *forker;
static atomic_bool fork_has_begun, exit_has_begun;

static bool action_is(const char *name)
{
    return strcmp(action, name) == 0;
}

static bool main_thread_sleeps(void)
{
    char status[512] = {0};
    const int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    MUST(fd >= 0 && read(fd, status, sizeof status - 1) > 0);
    close(fd);
    return strstr(status, ") S ");
}

/* Within exit(), the main thread first sleeps in the library's drain, or else in finish(). */
static void hold_fork_until_exit_waits(void)
{
    fork_has_begun = true;
    if (forks_during_exit)
        MUST(EVENTUALLY(exit_has_begun && main_thread_sleeps()));
}

static _Noreturn void run_in_child(const sigset_t *original)
{
    /* A child that hangs must not outlive the test. */
    MUST(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&mask, number) != sigismember(original, number))
            die("the child's mask differs at signal %d", number);

    CROSSLOG_INFO("line of the child");
    if (action_is("crash"))
        fault();
    if (action_is("signal")) {
        /* The second byte stays in the pipe, where the parent must not find it. */
        raise(SIGUSR1);
        raise(SIGUSR1);
        unsigned char number;
        MUST(read(signal_fd, &number, 1) == 1 && number == SIGUSR1);
    }
    exit(0);
}

static void fork_and_check(int number, void *context)
{
    (void)number;
    (void)context;
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    const pid_t child = fork();
    MUST(child >= 0);
    if (child == 0)
        run_in_child(&mask);

    int status;
    MUST(waitpid(child, &status, 0) == child);
    if (action_is("crash") ? !WIFSIGNALED(status) || WTERMSIG(status) != SIGSEGV : status != 0)
        die("the child ended with status %#x", (unsigned)status);
    unsigned char byte;
    if (action_is("signal") && (read(signal_fd, &byte, 1) >= 0 || errno != EAGAIN))
        die("the child's signal came to the parent's pipe");
}

static void finish(int status, void *context)
{
    (void)status;
    (void)context;
    if (getpid() != parent)
        return;
    if (forks_during_exit)
        join_team(forker);
    else
        fork_and_check(0, NULL);
    puts("checked");
}

/* Before any constructor, so that both run after the handlers and destructors of the library. */
static void register_first(void)
{
    MUST(pthread_atfork(hold_fork_until_exit_waits, NULL, NULL) == 0);
    MUST(on_exit(finish, NULL) == 0);
}

__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = register_first;

int main(int argc, char **argv)
{
    MUST(argc == 3);
    forks_during_exit = strcmp(argv[1], "during") == 0;
    action = argv[2];
    parent = getpid();
    MUST(crosslog_open("mode=background spool=none") == 0);
    if (!action_is("log")) {
        forget_fault_handlers();
        MUST(crosslog_catch_crashes() == 0);
        signal_fd = crosslog_signal_pipe(&(int){SIGUSR1}, 1);
        MUST(signal_fd >= 0);
    }
    CROSSLOG_INFO("line of the parent");
    if (forks_during_exit) {
        forker = start_team(1, fork_and_check, NULL);
        MUST(EVENTUALLY(fork_has_begun));
    }
    exit_has_begun = true;
    return 0;
}
