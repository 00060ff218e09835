/* A library that calls back through an exported function and a static one. */
#include <stddef.h>

void relay_outer(void (*volatile function)(void));

/* The stores after the calls keep the frames on the stack. */
__attribute__((noinline, used)) static void relay_inner(void (*volatile function)(void))
{
    function();
    function = NULL;
}

void relay_outer(void (*volatile function)(void))
{
    relay_inner(function);
    function = NULL;
}
