/*
 * Logs from every kind of constructor and destructor, and never closes. The first constructor
 * opens the log, with the settings in $CROSSLOG.
 */
#include <crosslog.h>
#include <pthread.h>
#include <stdlib.h>

/* What a C++ compiler calls for the destructors of static and of thread_local objects. */
int __cxa_atexit(void (*destroy)(void *), void *object, void *module);
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *module);
extern void *__dso_handle;

static void destroy(void *kind)
{
    CROSSLOG_INFO("destroy %s", (const char *)kind);
}

static void construct(int (*at_end)(void (*)(void *), void *, void *), const char *kind)
{
    CROSSLOG_INFO("construct %s", kind);
    at_end(destroy, (void *)(uintptr_t)kind, &__dso_handle);
}

static void at_exit_from_before_open(void)
{
    CROSSLOG_INFO("atexit from before open");
}

static void at_exit(void)
{
    CROSSLOG_INFO("atexit");
}

__attribute__((constructor(101))) static void first(void)
{
    CROSSLOG_INFO("before open");
    if (atexit(at_exit_from_before_open) != 0 || crosslog_open("mode=background") != 0)
        abort();
    CROSSLOG_INFO("first constructor");
}

__attribute__((constructor)) static void construct_global(void)
{
    construct(__cxa_atexit, "global");
}

__attribute__((destructor)) static void ordinary(void)
{
    CROSSLOG_INFO("destructor");
}

__attribute__((destructor(101))) static void last(void)
{
    CROSSLOG_INFO("last destructor");
}

static pthread_key_t key;

/* Asks for a second round, which comes after the library's own destructor has run. */
static void end_key(void *value)
{
    static char again;
    CROSSLOG_INFO("key destructor %s", value == &again ? "two" : "one");
    if (value != &again)
        pthread_setspecific(key, &again);
}

static void *work(void *unused)
{
    construct(__cxa_thread_atexit_impl, "thread_local of a worker");
    pthread_setspecific(key, &key);
    return unused;
}

int main(void)
{
    construct(__cxa_atexit, "local static");
    construct(__cxa_thread_atexit_impl, "thread_local of main");
    pthread_t worker;
    return atexit(at_exit) || pthread_key_create(&key, end_key) ||
           pthread_create(&worker, NULL, work, NULL) || pthread_join(worker, NULL);
}
