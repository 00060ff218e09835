#include "spool/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/memory.h"
#include "os/process.h"
#include "os/sys.h"
#include "text/format.h"

enum { NAME_TRIES = 100, PRIVATE_MODE = S_IRUSR | S_IWUSR, READ_WRITE = PROT_READ | PROT_WRITE };

/* Maps the file through a description of its own, after making sure that it is still ours. */
static int map_by_name(const struct xl_spool_file *file, void **memory, int flags, int directory,
                       const char *name)
{
    const int fd = XL_SYS(openat(directory, name, O_RDWR | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC));
    if (fd < 0)
        return -errno;
    int error = xl_spool_compare(fd, &file->status);
    if (!error)
        error = xl_map_file(memory, file->mapped - XL_PAGE_SIZE, READ_WRITE, flags, fd);
    XL_SYS_SURE(close(fd));
    return error;
}

/* A store into a hole would raise SIGBUS on a full disk. posix_fallocate() returns its errno. */
static int allocate(int fd, size_t size)
{
    if (!xl_spool_size_is_allowed(size))
        return -EFBIG;
    int result = 0;
    do
        result = XL_SYS(posix_fallocate(fd, 0, (off_t)size));
    while (result == EINTR);
    return result < 0 ? -errno : -result;
}

/* Turns a draft, which is open as `lock`, into the spool. */
static int complete(struct xl_spool_file *file, int directory, const char *draft, const char *name,
                    const struct xl_spool_header *header)
{
    const int fd = xl_fd_number(&file->lock);
    int error = xl_spool_lock(directory, draft, fd, LOCK_EX);
    if (error)
        return error;
    /* Only the holder of the draft can take the name, so it stays free until the rename. */
    if (XL_SYS(fstatat(directory, name, &file->status, AT_SYMLINK_NOFOLLOW)) == 0)
        return -EEXIST;
    if (errno != ENOENT || XL_SYS(fchmod(fd, PRIVATE_MODE)) < 0 ||
        XL_SYS(fstat(fd, &file->status)) < 0)
        return -errno;
    XL_STEP("spool: draft locked");

    file->mapped = xl_spool_size(header) + XL_PAGE_SIZE;
    void *memory = file->header = xl_map(file->mapped);
    error = memory ? allocate(fd, xl_spool_size(header)) : -ENOMEM;
    if (!error)
        error = xl_anchor_create(&file->anchor, fd);
    if (!error)
        error = map_by_name(file, &memory, MAP_SHARED | MAP_FIXED, directory, draft);
    if (error)
        return error;
    memcpy(file->header, header, sizeof *header);
    XL_STEP("spool: draft filled");
    return XL_SYS(renameat(directory, draft, directory, name)) < 0 ? -errno : 0;
}

static int try_name(struct xl_spool_file *file, int directory, const char *name,
                    const struct xl_spool_header *header)
{
    struct xl_spool_name draft = {{0}};
    xl_format(draft.text, sizeof draft.text - 1, "%s" XL_SPOOL_DRAFT, name);
    const int fd =
        XL_SYS(openat(directory, draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE));
    if (fd < 0)
        return -errno;
    XL_STEP("spool: draft made");
    int error = xl_fd_adopt(&file->lock, fd);
    if (!error)
        error = complete(file, directory, draft.text, name, header);
    if (error) {
        XL_SYS_SURE(unlinkat(directory, draft.text, 0));
        xl_spool_file_release(file);
    } else if (xl_anchor_holds_lock(xl_fd_number(&file->lock))) {
        xl_fd_close(&file->lock);
    }
    return error;
}

int xl_spool_file_create(struct xl_spool_file *file, const char *path, const char *service,
                         size_t page_count)
{
    const int directory = xl_spool_directory_open(path);
    if (directory < 0)
        return directory;
    struct xl_spool_header header = {
        .version = XL_SPOOL_VERSION,
        .pid = xl_pid(),
        .catalog_size = XL_CATALOG_SIZE,
        .slot_count = XL_SLOTS,
        .page_count = (uint32_t)page_count,
    };
    memcpy(header.magic, XL_SPOOL_MAGIC, sizeof header.magic);

    /* The name may be taken, or a recovery may clear the draft away before it is locked. */
    const uint64_t time = (uint64_t)xl_wall() / XL_US;
    int error = -EEXIST;
    for (uint64_t i = 0;
         i < NAME_TRIES && (error == -EEXIST || error == -EBUSY || error == -ENOENT); i++) {
        const struct xl_spool_name name = xl_spool_name_for(service, time + i, header.pid);
        const size_t size =
            xl_format(file->path, sizeof file->path - 1, "%s/%s", path, name.text).size;
        file->path[size] = '\0';
        error = try_name(file, directory, name.text, &header);
    }
    XL_SYS_SURE(close(directory));
    file->is_live = !error;
    return error;
}

void xl_spool_file_freeze(struct xl_spool_file *file)
{
    const size_t size = file->mapped - XL_PAGE_SIZE;
    void *copy = NULL;
    if (!file->is_live || map_by_name(file, &copy, MAP_PRIVATE, AT_FDCWD, file->path) < 0)
        return;
    if (xl_map_move(copy, size, file->header))
        file->is_live = false;
    else
        xl_unmap(copy, size);
}

void xl_spool_file_remove(struct xl_spool_file *file)
{
    if (atomic_exchange(&file->is_live, false))
        XL_SYS_SURE(unlink(file->path));
}

void xl_spool_file_release(struct xl_spool_file *file)
{
    file->is_live = false;
    xl_fd_close(&file->lock);
    xl_anchor_destroy(file->anchor);
    xl_unmap(file->header, file->mapped);
    file->anchor = file->header = NULL;
}
