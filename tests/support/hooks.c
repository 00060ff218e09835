/* The hooks of lib/os/hooks.h. This is part of the testing build of the library. */
#include "os/hooks.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct xl_hooks xl_hooks;

bool xl_hook_fault(const char *call)
{
    int (*const fault)(const char *) = xl_hooks.fault;
    const int error = fault ? fault(call) : 0;
    if (error)
        errno = error;
    return error != 0;
}

size_t xl_hook_shorten(size_t size)
{
    size_t (*const shorten)(size_t) = xl_hooks.shorten;
    return shorten ? shorten(size) : size;
}

void xl_hook_step(const char *name)
{
    void (*const step)(const char *) = xl_hooks.step;
    if (step)
        step(name);
}

/* Tests have the same program and arguments, so in one place they would get each other's lines. */
const char *xl_hook_shared_memory(const char *path)
{
    const char *const own = getenv("CROSSLOG_TEST_SHM");
    return own ? own : path;
}

void xl_assertion_failed(const char *message)
{
    (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(XL_ASSERTION_STATUS);
}
