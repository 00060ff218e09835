/*
 * Crashes below a static and an exported function. It is linked in each way that a program can be.
 *
 *     traced fault|abort|vdso|deleted|last-thread
 */
#include <crosslog.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void *exported_function(void *how);

static void *volatile bad_address = (void *)0x1230;
static pthread_t main_thread;

/* The stores after the calls keep the frames on the stack. */
__attribute__((noinline)) static void static_function(const char *how)
{
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "vdso") == 0)
        clock_getres(CLOCK_MONOTONIC, bad_address);
    *(volatile char *)bad_address = 1;
}

__attribute__((noinline)) void *exported_function(void *how)
{
    if (!pthread_equal(pthread_self(), main_thread))
        pthread_join(main_thread, NULL);
    static_function(how);
    bad_address = NULL;
    return NULL;
}

int main(int argc, char **argv)
{
    /* A sanitizer's handler would have the last word. */
    signal(SIGSEGV, SIG_DFL);
    if (argc != 2 || crosslog_catch_crashes() < 0)
        return 1;
    main_thread = pthread_self();
    if (strcmp(argv[1], "deleted") == 0 && unlink(argv[0]) < 0)
        return 1;
    if (strcmp(argv[1], "last-thread") == 0) {
        pthread_t thread;
        if (unlink(argv[0]) < 0 || pthread_create(&thread, NULL, exported_function, argv[1]) != 0)
            return 1;
        pthread_exit(NULL);
    }
    exported_function(argv[1]);
    return 1;
}
