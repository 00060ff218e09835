#include "harness/pipe.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/job.h"

static pid_t reader;

/* The pipe ends when its writer does, so the reader needs no signal to stop it. */
__attribute__((noreturn)) static void copy_to_end(int from, int to)
{
    static char buffer[128 * KB];
    ssize_t size;
    while ((size = read(from, buffer, sizeof buffer)) > 0)
        write_all(to, buffer, (size_t)size);
    _exit(size == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

void pipe_open(void)
{
    const int file = open(LOG_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        fail_errno("cannot open %s", LOG_FILE);
    int ends[2];
    if (pipe(ends) < 0)
        fail_errno("cannot make a pipe");
    reader = fork();
    if (reader < 0)
        fail_errno("cannot start a process");
    if (reader == 0) {
        close(ends[1]);
        copy_to_end(ends[0], file);
    }
    if (dup2(ends[1], STDOUT_FILENO) < 0)
        fail_errno("cannot redirect the output");
    close(ends[0]);
    close(ends[1]);
    close(file);
}

void pipe_close(void)
{
    close(STDOUT_FILENO);
    int status;
    if (waitpid(reader, &status, 0) < 0 || status != 0)
        fail("the reader of the pipe failed");
}
