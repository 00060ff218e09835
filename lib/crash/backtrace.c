/*
 * Frames come from the compiler's unwinder, through glibc's backtrace(); musl has none, and
 * gives only the first. Each is logged as MODULE+OFFSET, where the offset is the address that
 * the linker gave, which is what addr2line takes. Names are left to addr2line, too.
 */
#include "crash/backtrace.h"

#include <crosslog.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <execinfo.h>
#endif

#include "crash/guard.h"
#include "os/sys.h"

enum { MAX_FRAMES = 64, HANDLER_FRAMES = 16 };

static char program_path[PATH_MAX];

struct trace {
    ucontext_t *context;
    uintptr_t first;                           /* the interrupted instruction */
    bool wild;                                 /* which is not code: a call went astray */
    uintptr_t resumes;                         /* the unwinder's name for the interrupted frame */
    void *frames[HANDLER_FRAMES + MAX_FRAMES]; /* up to a null pointer */
};

struct place {
    uintptr_t address;
    uintptr_t bias;
    const char *module; /* NULL when there is none, and empty for the program */
};

#ifdef DLFO_EH_SEGMENT_TYPE

/* From glibc 2.35: signal-safe, and takes no lock. */
static struct place locate(uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return (struct place){.address = address};
    return (struct place){address, found.dlfo_link_map->l_addr, found.dlfo_link_map->l_name};
}

#else

static int search_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct place *const place = argument;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &module->dlpi_phdr[i];
        const uintptr_t offset = place->address - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
            const bool is_program = (uintptr_t)module->dlpi_phdr == getauxval(AT_PHDR);
            place->bias = module->dlpi_addr;
            place->module = is_program ? "" : module->dlpi_name;
            return 1;
        }
    }
    return 0;
}

/* Takes the loader's lock, which is one reason why it runs under the guard. */
static struct place locate(uintptr_t address)
{
    struct place place = {.address = address};
    dl_iterate_phdr(search_module, &place);
    return place;
}

#endif

uintptr_t xl_interrupted_at(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

/* After a call through a bad pointer there is no frame to unwind, but the caller is known. */
static void step_back_into_caller(mcontext_t *registers)
{
#if defined(__x86_64__)
    registers->gregs[REG_RIP] = *(const greg_t *)registers->gregs[REG_RSP] - 1;
    registers->gregs[REG_RSP] += (greg_t)sizeof(greg_t);
#elif defined(__aarch64__)
    registers->pc = registers->regs[30] - 1;
#else
    (void)registers;
#endif
}

static void collect(void *argument)
{
    struct trace *const trace = argument;
    XL_STEP("report: unwinding");
    if (trace->wild)
        step_back_into_caller(&trace->context->uc_mcontext);
    trace->resumes = xl_interrupted_at(trace->context);
#ifdef __GLIBC__
    backtrace(trace->frames, XL_LENGTH(trace->frames) - 1);
#endif
}

static void log_frame(unsigned depth, uintptr_t address)
{
    const struct place place = locate(address);
    if (place.module)
        crosslog_emergency(CROSSLOG_LEVEL_FATAL, "#%u %s+0x%" PRIxPTR, depth,
                           place.module[0] ? place.module : program_path, address - place.bias);
    else
        crosslog_emergency(CROSSLOG_LEVEL_FATAL, "#%u 0x%" PRIxPTR, depth, address);
}

static void log_frames(void *argument)
{
    const struct trace *const trace = argument;
    unsigned depth = 0;
    log_frame(depth++, trace->first);
    if (trace->wild && trace->resumes)
        log_frame(depth++, trace->resumes);

    void *const *frame = trace->frames;
    while (*frame && (uintptr_t)*frame != trace->resumes)
        frame++;
    /* The rest are return addresses. One byte earlier is inside the call, on its source line. */
    while (*frame && *++frame && depth < MAX_FRAMES)
        log_frame(depth++, (uintptr_t)*frame - 1);
}

void xl_backtrace_log(const siginfo_t *info, ucontext_t *context)
{
    struct trace trace = {.context = context, .first = xl_interrupted_at(context)};
    trace.wild =
        info->si_signo == SIGSEGV && info->si_code > 0 && (uintptr_t)info->si_addr == trace.first;

    /* Two steps, so that what the unwinder found before it met a smashed frame is still logged. */
    const mcontext_t registers = context->uc_mcontext;
    xl_guarded(info->si_signo, collect, &trace);
    context->uc_mcontext = registers;
    xl_guarded(info->si_signo, log_frames, &trace);
}

void xl_backtrace_start(void)
{
#ifdef __GLIBC__
    void *frame;
    backtrace(&frame, 1);
#endif
    if (XL_SYS(readlink("/proc/self/exe", program_path, sizeof program_path - 1)) > 0)
        return;
    const struct xl_span name = xl_span_of((const char *)getauxval(AT_EXECFN));
    __builtin_memcpy(program_path, name.data, XL_MIN(name.size, sizeof program_path - 1));
}
