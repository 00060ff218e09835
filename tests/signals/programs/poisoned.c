/*
 * Runs the signal paths of the shared library, as it is installed, after pointing every function
 * that it imports at a trap, but for the list below. So no list of unsafe functions is needed.
 *
 *     poisoned SETTINGS ENDING
 */
#include "signals/fixture.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TRAPPED = 99 };

static const char safe[] =
    /* On the list in signal-safety(7). */
    " _exit clock_gettime close connect fchmod fcntl fdatasync fstat fsync ftruncate getpid lseek"
    " memchr memcmp memcpy memmove memset open poll pthread_sigmask raise read recv renameat send"
    " sendmsg sigaction sigaddset sigdelset sigemptyset sigfillset sigismember siglongjmp socket"
    " access fstatat geteuid mkdirat openat rmdir sigpending fchown mkdir readlink strspn"
    " stat strchr strcmp strcspn strlen strncmp strnlen strrchr unlink unlinkat write"
    /* Bare system calls that POSIX does not list. */
    " dup3 flock getrlimit mmap mprotect munmap nanosleep pipe2 prctl pread pwrite sendmmsg"
    " fgetxattr fremovexattr fsetxattr fstatfs mremap pwritev sigaltstack sigtimedwait syscall "
    "writev"
    /* Free of locks and allocation in glibc; backtrace() is once it has been called. */
    " __errno_location __sigsetjmp _dl_find_object backtrace bcmp mempcpy memrchr"
    " pthread_setcancelstate strerrordesc_np ";

/* Also what compilers call by themselves: checked copies, sanitizers, coverage. */
static bool is_safe(const char *name)
{
    const char *const large_file = strstr(name, "64");
    const int length = (int)(large_file ? (size_t)(large_file - name) : strlen(name));
    const char *const word = text_of(" %.*s ", length, name);
    return strstr(safe, word) || strstr(name, "san_") || strstr(name, "__sanitizer") ||
           strstr(name, "__stack_chk") || (strstr(name, "_chk") && !strstr(name, "printf"));
}

static uintptr_t library_bias;

static void trap(void)
{
    const uintptr_t caller = (uintptr_t)__builtin_return_address(0) - 1 - library_bias;
    printf("%#lx", (unsigned long)caller);
    fflush(stdout);
    _exit(TRAPPED);
}

static const void *dynamic_entry(const struct link_map *library, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)entry->d_un.d_ptr;
    return NULL;
}

static void poison_table(const struct link_map *library, ElfW(Sxword) start, ElfW(Sxword) size)
{
    const ElfW(Sym) *const symbols = dynamic_entry(library, DT_SYMTAB);
    const char *const names = dynamic_entry(library, DT_STRTAB);
    const ElfW(Rela) *const table = dynamic_entry(library, start);
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < (uintptr_t)dynamic_entry(library, size) / sizeof *table; i++) {
        const ElfW(Sym) *const symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            is_safe(names + symbol->st_name))
            continue;
        const uintptr_t slot = library->l_addr + table[i].r_offset;
        MUST(mprotect((void *)(slot - slot % page_size), 1, PROT_READ | PROT_WRITE) == 0);
        *(void (**)(void))slot = trap;
    }
}

static void poison(void)
{
    const struct link_map *library = _r_debug.r_map;
    while (!strstr(library->l_name, "libcrosslog.so"))
        library = library->l_next;
    library_bias = library->l_addr;
    poison_table(library, DT_RELA, DT_RELASZ);
    poison_table(library, DT_JMPREL, DT_PLTRELSZ);
}

static char *trapped_text;

/* Interrupts a log call, so the macro is on a signal path too. */
static void log_from_handler(int signal)
{
    MUST(mprotect(trapped_text, 1, PROT_READ) == 0);
    CROSSLOG_INFO("diverted %d %s %e", signal, "text", 0.5);
    CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_errno("error", 2)), "diverted %d", signal);
    crosslog_printf(CROSSLOG_LEVEL_INFO, "diverted %f", 1e300);
}

static void use_every_safe_call(void)
{
    static struct crosslog_logger logger = CROSSLOG_LOGGER("first.use");
    MUST(crosslog_enabled(&logger, CROSSLOG_LEVEL_FATAL) && crosslog_version());
    crosslog_reopen();
    crosslog_emergency(CROSSLOG_LEVEL_ERROR, "%d %s %p %f %Lg", 1, "two", (void *)&logger, 4.5,
                       5.L);
    for (int i = 0; i < 1100; i++)
        crosslog_emergency(CROSSLOG_LEVEL_INFO, "emergency %d", i);
    crosslog_emergency_flush();
    (void)log_stats();
    raise(SIGUSR1);
}

/* Lines of every kind, left for the signal paths to encode. */
static void log_pending(void)
{
    crosslog_push(crosslog_str("context", "caf\xc3\xa9\x1b"));
    CROSSLOG_INFO("pending %d %s %p %c %.3f %g %e", 1, "two", (void *)BAD_ADDRESS, '4', 5.5, 6e30,
                  7.);
    CROSSLOG_LOG_WITH(NULL, WARN, (crosslog_double("real", 0.1), crosslog_errno("error", 2)), "%s",
                      padding(9000));
}

static void touch_trapped_text(void)
{
    CROSSLOG_INFO("%s", trapped_text);
}

int main(int argc, char **argv)
{
    MUST(argc == 3);
    const char *const ending = argv[2];
    forget_fault_handlers();
    MUST(crosslog_catch_crashes() == 0 && crosslog_signal_pipe(&(int){SIGUSR1}, 1) >= 0);
    if (argv[1][0])
        MUST(crosslog_open(argv[1]) == 0);
    /* Waits for the flusher to have started, which is no signal path. */
    CROSSLOG_INFO("first");
    MUST(crosslog_flush(-1) == 0);
    trapped_text = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch_trapped_text();
    log_pending();
    poison();

    if (strcmp(ending, "planted-malloc") == 0)
        crosslog_add_sink("file=stderr");
    if (strcmp(ending, "planted-snprintf") == 0)
        crosslog_printf(CROSSLOG_LEVEL_INFO, "%La", 1.L);
    if (strcmp(ending, "crash") == 0)
        fault();
    if (strcmp(ending, "nested") == 0) {
        handle(SIGSEGV, log_from_handler, 0);
        MUST(mprotect(trapped_text, 1, PROT_NONE) == 0);
        touch_trapped_text();
    }
    use_every_safe_call();
    raise(SIGTERM);
    return 1;
}
