/* Named pipes in the temporary directory, as sinks that stall or dawdle. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

struct test_pipe {
    const char *path; /* for file= */
    int read_fd;      /* non-blocking; close it to break the pipe */
    atomic_int pause_ms;
    atomic_bool finishing;
    const char *copy_path;
    pthread_t reader;
};

/* A pipe that holds one page and that nobody reads yet. */
struct test_pipe *make_pipe(void);

/* The same, already full of newlines, which the tally ignores. */
struct test_pipe *make_full_pipe(void);

/* Starts a thread that copies the pipe to a file, pausing after each read of up to a page. */
void start_reading(struct test_pipe *pipe, int pause_ms);

/* Once the writers have flushed or ended: reads the rest, and returns the path of the copy. */
const char *finish_reading(struct test_pipe *pipe);
