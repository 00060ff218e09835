/* Opens the log, at the second try, while threads call syslog(3). It prints how often they did. */
#include <crosslog.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>

static _Atomic int lines;
static _Atomic bool is_done;

static void *log_lines(void *unused)
{
    while (!is_done)
        syslog(LOG_INFO, "line %d", lines++);
    return unused;
}

static void wait_for_more_lines(void)
{
    for (const int target = lines + 1000; lines < target;)
        sched_yield();
}

int main(void)
{
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, log_lines, NULL) != 0)
            return 1;
    wait_for_more_lines();
    if (crosslog_open("mode=none") == 0 || !strstr(crosslog_error(), "\"mode\""))
        return 2;
    wait_for_more_lines();
    if (crosslog_open(NULL) != 0)
        return 3;
    is_done = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return printf("%d\n", lines) < 0;
}
