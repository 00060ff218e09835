#include "os/signals.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <execinfo.h>
#endif

#include "os/sys.h"

static char program_path[PATH_MAX];

#ifdef DLFO_EH_SEGMENT_TYPE

/* From glibc 2.35: signal-safe, and takes no lock. */
const char *xl_locate(uintptr_t *address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)*address, &found) != 0)
        return NULL;
    *address -= found.dlfo_link_map->l_addr;
    return found.dlfo_link_map->l_name[0] ? found.dlfo_link_map->l_name : program_path;
}

#else

struct search {
    uintptr_t *address;
    const char *path;
};

static int search_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *const search = argument;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &module->dlpi_phdr[i];
        const uintptr_t offset = *search->address - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
            const bool is_program = (uintptr_t)module->dlpi_phdr == getauxval(AT_PHDR);
            *search->address -= module->dlpi_addr;
            search->path = is_program ? program_path : module->dlpi_name;
            return 1;
        }
    }
    return 0;
}

/* Takes the loader's lock, which is one reason why a crash handler guards it. */
const char *xl_locate(uintptr_t *address)
{
    struct search search = {address, NULL};
    dl_iterate_phdr(search_module, &search);
    return search.path;
}

#endif

void xl_unwind(void **frames, int count)
{
#ifdef __GLIBC__
    backtrace(frames, count);
#else
    (void)frames, (void)count;
#endif
}

void xl_unwind_prepare(void)
{
    if (XL_SYS(readlink("/proc/self/exe", program_path, sizeof program_path - 1)) > 0)
        return;
    const struct xl_span name = xl_span_of((const char *)getauxval(AT_EXECFN));
    __builtin_memcpy(program_path, name.data, XL_MIN(name.size, sizeof program_path - 1));
}
