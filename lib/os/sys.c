#include "os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Alignas(XL_CACHE_LINE) _Atomic uint64_t xl_counters[XL_COUNTERS];

void xl_read_small_file(const char *path, char *text, size_t size)
{
    ssize_t length = 0;
    const int fd = XL_SYS(open(path, O_RDONLY | O_CLOEXEC));
    if (fd >= 0) {
        length = XL_SYS(read(fd, text, size - 1));
        XL_SYS_SURE(close(fd));
    }
    text[XL_MAX(length, 0)] = '\0';
}

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;
static XL_THREAD_LOCAL bool failed;

static void create_key(void)
{
    have_key = pthread_key_create(&key, free) == 0;
}

static char *own_message(void)
{
    pthread_once(&key_once, create_key);
    if (!have_key)
        return NULL;
    char *message = pthread_getspecific(key);
    if (!message) {
        message = XL_ALLOC(calloc(1, XL_FAILURE_SIZE));
        if (message && pthread_setspecific(key, message) != 0) {
            free(message);
            message = NULL;
        }
    }
    return message;
}

int xl_fail(int error, const char *format, ...)
{
    const int host_errno = errno;
    /* By way of a copy, since a message may quote the one before it. */
    char text[XL_FAILURE_SIZE];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);

    char *const message = own_message();
    if (message)
        memcpy(message, text, strlen(text) + 1);
    failed = true;
    errno = host_errno;
    return error;
}

const char *xl_last_failure(void)
{
    if (!failed)
        return "No call has failed in this thread.";
    const char *const message = have_key ? pthread_getspecific(key) : NULL;
    return message ? message : "There was no memory left to describe the failure.";
}
