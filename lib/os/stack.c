/*
 * A thread that overflows its stack can run a handler only on an alternate one, so threads get
 * one. But a crash may still arrive on a stack of the host's with a few kilobytes to spare,
 * which a drain and an unwinder would overrun. So the report moves to one more, the crash stack.
 */
#include "os/signals.h"

#include <errno.h>
#include <pthread.h>

#include "os/memory.h"
#include "os/sys.h"

/* The host's handlers run here too. The guard is a whole page at any page size. */
enum { STACK_SIZE = 256 * 1024, GUARD_SIZE = 64 * 1024 };

static pthread_key_t own_stack;
static char *_Atomic crash_stack;

static void unmap_stack(char *stack)
{
    xl_unmap(stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
}

static char *map_stack(void)
{
    char *const guard = xl_map_reserve(GUARD_SIZE + STACK_SIZE);
    if (guard && xl_map_allow(guard + GUARD_SIZE, STACK_SIZE))
        return guard + GUARD_SIZE;
    xl_unmap(guard, GUARD_SIZE + STACK_SIZE);
    return NULL;
}

static void free_own_stack(void *stack)
{
    stack_t current = {0};
    if (XL_SYS(sigaltstack(NULL, &current)) < 0)
        return;
    /* Disabling fails for a thread that is ending inside a handler, on this very stack. */
    const stack_t none = {.ss_flags = SS_DISABLE};
    if (current.ss_sp != stack || XL_SYS(sigaltstack(&none, NULL)) == 0)
        unmap_stack(stack);
}

int xl_altstacks_enable(void)
{
    char *const stack = map_stack();
    if (!stack)
        return -ENOMEM;
    const int error = pthread_key_create(&own_stack, free_own_stack);
    if (error)
        unmap_stack(stack);
    else
        crash_stack = stack;
    return -error;
}

int xl_altstack_provide(void)
{
    stack_t current = {0};
    if (XL_SYS(sigaltstack(NULL, &current)) < 0)
        return -errno;
    if (!(current.ss_flags & SS_DISABLE))
        return 0;

    /* There is one already if the host has switched it off. */
    char *stack = pthread_getspecific(own_stack);
    if (!stack && !(stack = map_stack()))
        return -ENOMEM;
    if (pthread_setspecific(own_stack, stack) != 0) {
        unmap_stack(stack);
        return -ENOMEM;
    }
    const stack_t ours = {.ss_sp = stack, .ss_size = STACK_SIZE};
    return XL_SYS(sigaltstack(&ours, NULL)) < 0 ? -errno : 0;
}

/* Without a stack, a thread loses only the report of its own overflow. */
void xl_altstack_ensure(void)
{
    static XL_THREAD_LOCAL bool tried;
    if (!tried && crash_stack) {
        tried = true;
        (void)xl_altstack_provide();
    }
}

struct stack_call {
    void (*function)(void *);
    void *argument;
    stack_t displaced;
    bool registered;
};

static void run_call(struct stack_call *call)
{
    /* Otherwise a nested signal would start again at the top of the stack that we came from. */
    const stack_t ours = {.ss_sp = crash_stack, .ss_size = STACK_SIZE};
    call->registered = XL_SYS(sigaltstack(&ours, &call->displaced)) == 0;
    call->function(call->argument);
}

/* In assembly, because swapcontext() is not in musl, and ends a backtrace where it was called. */
XL_HIDDEN void xl_call_on_stack(struct stack_call *call, void (*run)(struct stack_call *),
                                char *top);

#define DEFINE_CALL_ON_STACK(body)                                                                 \
    __asm__(".pushsection .text\n"                                                                 \
            ".balign 16\n"                                                                         \
            ".globl xl_call_on_stack\n"                                                            \
            ".hidden xl_call_on_stack\n"                                                           \
            ".type xl_call_on_stack, %function\n"                                                  \
            "xl_call_on_stack:\n"                                                                  \
            ".cfi_startproc\n" body ".cfi_endproc\n"                                               \
            ".size xl_call_on_stack, . - xl_call_on_stack\n"                                       \
            ".popsection\n")

#if defined(__x86_64__)
DEFINE_CALL_ON_STACK("push %rbp\n"
                     "mov %rsp, %rbp\n"
                     ".cfi_def_cfa %rbp, 16\n"
                     ".cfi_offset %rbp, -16\n"
                     "mov %rdx, %rsp\n"
                     "call *%rsi\n"
                     "leave\n"
                     ".cfi_def_cfa %rsp, 8\n"
                     "ret\n");
#elif defined(__aarch64__)
DEFINE_CALL_ON_STACK("stp x29, x30, [sp, -16]!\n"
                     "mov x29, sp\n"
                     ".cfi_def_cfa x29, 16\n"
                     ".cfi_offset x29, -16\n"
                     ".cfi_offset x30, -8\n"
                     "mov sp, x2\n"
                     "blr x1\n"
                     "mov sp, x29\n"
                     "ldp x29, x30, [sp], 16\n"
                     ".cfi_def_cfa sp, 0\n"
                     "ret\n");
#else
/* Elsewhere the report stays where it is. */
void xl_call_on_stack(struct stack_call *call, void (*run)(struct stack_call *), char *top)
{
    (void)run, (void)top;
    call->function(call->argument);
}
#endif

void xl_run_on_crash_stack(void (*function)(void *), void *argument)
{
    struct stack_call call = {.function = function, .argument = argument};
    xl_call_on_stack(&call, run_call, crash_stack + STACK_SIZE);
    if (call.registered)
        XL_SYS_SURE(sigaltstack(&call.displaced, NULL));
}
