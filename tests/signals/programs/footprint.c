/*
 * Prints how many bytes of the shared library, as it is installed, mlockall() would have to lock.
 *
 *     footprint segments    its writable segments
 *     footprint open        the accessible address space that an open log adds
 */
#include "support/plain.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int add_writable_segments(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    size_t *const total = context;
    if (!strstr(module->dlpi_name, "libcrosslog.so"))
        return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD && (module->dlpi_phdr[i].p_flags & PF_W))
            *total += module->dlpi_phdr[i].p_memsz;
    return 1;
}

static size_t accessible_bytes(void)
{
    FILE *const maps = fopen("/proc/self/maps", "re");
    MUST(maps);
    size_t total = 0, start, end;
    char access[4];
    while (fscanf(maps, "%zx-%zx %3s%*[^\n]", &start, &end, access) == 3)
        if (strcmp(access, "---") != 0)
            total += end - start;
    MUST(feof(maps));
    fclose(maps);
    return total;
}

static size_t growth_from_open(void)
{
    const size_t before = accessible_bytes();
    MUST(crosslog_open("mode=buffered") == 0);
    CROSSLOG_INFO("the log is in use");
    MUST(crosslog_flush(-1) == 0);
    return accessible_bytes() - before;
}

int main(int argc, char **argv)
{
    MUST(argc == 2);
    clean_environment();
    size_t total = 0;
    if (strcmp(argv[1], "segments") == 0)
        MUST(dl_iterate_phdr(add_writable_segments, &total) == 1);
    else
        total = growth_from_open();
    printf("%zu\n", total);
    return 0;
}
