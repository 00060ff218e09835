/*
 * Static functions are named only in a table that is never loaded, so it has to be read from the
 * module's file. The path may by now lead to another file, so a file counts only if it has the
 * image's build id or, where there is none, is the very file that is mapped.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "crash/symbols.h"
#include "os/fd.h"
#include "os/memory.h"
#include "os/sys.h"
#include "os/time.h"

static void close_once(int *fd)
{
    const int number = *fd;
    *fd = -1;
    if (number >= 0)
        XL_SYS_SURE(close(number));
}

void xl_module_file_close(struct xl_module_file *file)
{
    void *const page = file->page;
    file->page = NULL;
    xl_unmap(page, 1);
    close_once(&file->fd);
    close_once(&file->mapping.fd);
}

static bool has_build_id(int fd, const struct xl_image *image)
{
    uint8_t id[XL_MAX_BUILD_ID];
    return xl_read_at(fd, id, image->build_id_size, image->build_id_at) == 0 &&
           memcmp(id, image->build_id, image->build_id_size) == 0;
}

/* Maps a page of it, in order to compare like with like. */
static bool is_mapped_file(struct xl_module_file *file, const struct xl_image *image)
{
    if (xl_map_file(&file->page, 1, PROT_READ, MAP_PRIVATE, file->fd, 0) < 0 ||
        !xl_mapping_at(file->page, &file->mapping))
        return false;
    char identity[sizeof file->mapping.identity];
    memcpy(identity, file->mapping.identity, sizeof identity);
    return xl_mapping_at(image->module.segments, &file->mapping) &&
           strcmp(identity, file->mapping.identity) == 0;
}

/* Gives its size, or 0 if it is not the image's file. */
static uint64_t try_path(struct xl_module_file *file, const struct xl_image *image,
                         const char *path)
{
    /* A bare name is the vdso's. The flags are for a FIFO or a terminal in the file's place. */
    if (strchr(path, '/'))
        file->fd = XL_SYS(open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    struct stat status = {0};
    if (file->fd >= 0 && XL_SYS(fstat(file->fd, &status)) == 0 && S_ISREG(status.st_mode) &&
        (image->build_id_size ? has_build_id(file->fd, image) : is_mapped_file(file, image)))
        return (uint64_t)status.st_size;
    xl_module_file_close(file);
    return 0;
}

static uint64_t open_file(struct xl_module_file *file, const struct xl_image *image)
{
    uint64_t size = image->module.is_program ? try_path(file, image, XL_PROGRAM_FILE) : 0;
    if (!size)
        size = try_path(file, image, image->module.path);
    /* The file may have moved, or its path be relative to a directory that the process has left. */
    if (!size && xl_mapping_at(image->module.segments, &file->mapping))
        size = try_path(file, image, file->mapping.path);
    return size;
}

struct sections {
    int fd;
    uint64_t file_size, at, count;
};

/* False unless both the header and the contents are within the file. */
static bool read_section(const struct sections *sections, uint64_t index, ElfW(Shdr) * section)
{
    const uint64_t at = sections->at + index * sizeof *section;
    return index < sections->count && xl_read_at(sections->fd, section, sizeof *section, at) == 0 &&
           section->sh_offset <= sections->file_size &&
           section->sh_size <= sections->file_size - section->sh_offset;
}

static bool find_sections(struct sections *sections)
{
    ElfW(Ehdr) header;
    if (xl_read_at(sections->fd, &header, sizeof header, 0) < 0 ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shentsize != sizeof(ElfW(Shdr)) ||
        header.e_shoff == 0 || header.e_shoff > sections->file_size)
        return false;
    sections->at = header.e_shoff;
    /* A count that is too large for the header is in the first section. */
    ElfW(Shdr) first = {.sh_size = header.e_shnum};
    if (header.e_shnum == 0 && xl_read_at(sections->fd, &first, sizeof first, sections->at) < 0)
        return false;
    sections->count = first.sh_size;
    return sections->count <= (sections->file_size - sections->at) / sizeof first;
}

bool xl_module_file_symbols(struct xl_module_file *file, const struct xl_image *image,
                            struct xl_symbols *symbols, int64_t deadline)
{
    const uint64_t size = open_file(file, image);
    struct sections sections = {.fd = file->fd, .file_size = size};
    if (!size || !find_sections(&sections))
        return false;
    XL_STEP("report: reading a file");
    for (uint64_t i = 0; i < sections.count && xl_monotonic() < deadline; i++) {
        ElfW(Shdr) table, names;
        if (!read_section(&sections, i, &table) || table.sh_type != SHT_SYMTAB)
            continue;
        if (table.sh_entsize != sizeof(ElfW(Sym)) ||
            !read_section(&sections, table.sh_link, &names) || names.sh_type != SHT_STRTAB)
            return false;
        *symbols = (struct xl_symbols){.fd = file->fd,
                                       .table = table.sh_offset,
                                       .count = table.sh_size / sizeof(ElfW(Sym)),
                                       .names = names.sh_offset,
                                       .names_size = names.sh_size};
        return true;
    }
    return false;
}
