#include "harness/evict.h"

#include <sys/mman.h>

enum { CACHE_LINE = 64 };

struct evictor evictor_make(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail_errno("cannot map memory to cool the caches with");
    /* Huge pages would spare the TLB. A kernel that refuses this has none. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    return (struct evictor){memory, size};
}

void evictor_free(struct evictor *evictor)
{
    munmap(evictor->memory, evictor->size);
}

/* 144 KB of code, to displace the logger from the instruction cache and the branch predictor. */
__attribute__((noinline)) static void run_jumps(void)
{
#if defined(__x86_64__)
    __asm__ volatile(".rept 9000\n jmp 1f\n .balign 16\n 1:\n .endr");
#elif defined(__aarch64__)
    __asm__ volatile(".rept 9000\n b 1f\n .balign 16\n 1:\n .endr");
#endif
}

void evict(const struct evictor *evictor)
{
    /* Not memset(), which may bypass the caches at this size. */
    volatile char *const memory = evictor->memory;
    const size_t size = evictor->size;
    for (size_t at = 0; at < size; at += CACHE_LINE)
        memory[at] = 1;
    run_jumps();
}
