#include "os/signals.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <execinfo.h>
#endif

#include "os/modules.h"
#include "os/sys.h"

static char program_path[PATH_MAX];
static struct xl_module program = {.path = program_path, .is_program = true};
static struct xl_module vdso = {.path = "linux-vdso.so.1"};

static bool use_header_at(uintptr_t address, struct xl_module *module)
{
    const ElfW(Ehdr) *const header = (const void *)address;
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phentsize != sizeof(ElfW(Phdr)))
        return false;
    module->segments = (const void *)(address + header->e_phoff);
    module->segment_count = header->e_phnum;
    return true;
}

void xl_find_segments(struct xl_module *module)
{
    /* Of a module with gaps, glibc may have given the start of a later segment. */
    if (!module->segments && !use_header_at(module->start, module))
        use_header_at(module->bias, module);
}

static bool contains(const struct xl_module *module, uintptr_t address)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *const segment = &module->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - module->bias - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

#ifdef DLFO_EH_SEGMENT_TYPE

/* From glibc 2.35: signal-safe, and takes no lock. */
static bool ask_loader(uintptr_t address, struct xl_module *module)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    const struct link_map *const map = found.dlfo_link_map;
    *module = map->l_name[0] ? (struct xl_module){.path = map->l_name} : program;
    module->bias = map->l_addr;
    module->start = (uintptr_t)found.dlfo_map_start;
    return true;
}

#else

struct search {
    uintptr_t address;
    struct xl_module *module;
};

static int search_module(struct dl_phdr_info *loaded, size_t size, void *argument)
{
    (void)size;
    const struct search *const search = argument;
    const bool is_program = loaded->dlpi_phdr == program.segments;
    *search->module = (struct xl_module){.path = is_program ? program_path : loaded->dlpi_name,
                                         .bias = loaded->dlpi_addr,
                                         .segments = loaded->dlpi_phdr,
                                         .segment_count = loaded->dlpi_phnum,
                                         .is_program = is_program};
    return contains(search->module, search->address);
}

/* Takes the loader's lock, which is one reason why a crash handler guards it. */
static bool ask_loader(uintptr_t address, struct xl_module *module)
{
    return dl_iterate_phdr(search_module, &(struct search){address, module}) != 0;
}

#endif

bool xl_locate(uintptr_t address, struct xl_module *module)
{
    /* The loader of a static program may not list it. */
    if (!contains(&vdso, address))
        return ask_loader(address, module);
    *module = vdso;
    return true;
}

void xl_unwind(void **frames, int count)
{
#ifdef __GLIBC__
    backtrace(frames, count);
#else
    (void)frames, (void)count;
#endif
}

static void find_vdso(void)
{
    const uintptr_t start = getauxval(AT_SYSINFO_EHDR);
    use_header_at(start, &vdso);
    for (size_t i = 0; i < vdso.segment_count; i++)
        if (vdso.segments[i].p_type == PT_LOAD)
            vdso.bias = start + vdso.segments[i].p_offset - vdso.segments[i].p_vaddr;
}

/* As in `ld.so PROGRAM`, where the file that the kernel ran is the loader. */
static bool was_started_by_loader(void)
{
    for (size_t i = 0; i < program.segment_count; i++)
        if (program.segments[i].p_type == PT_INTERP)
            return getauxval(AT_BASE) == 0;
    return false;
}

void xl_unwind_prepare(void)
{
    find_vdso();
    program.segments = (const void *)getauxval(AT_PHDR);
    program.segment_count = getauxval(AT_PHNUM);
    if (!was_started_by_loader() &&
        XL_SYS(readlink("/proc/self/exe", program_path, sizeof program_path - 1)) > 0)
        return;
    const struct xl_span name = xl_span_of((const char *)getauxval(AT_EXECFN));
    __builtin_memcpy(program_path, name.data, XL_MIN(name.size, sizeof program_path - 1));
}
