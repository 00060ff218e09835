/* A file is made under a draft's name, and renamed once it is locked and has its header. */
#include "spool/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/process.h"
#include "os/sys.h"
#include "text/format.h"

enum { TRIES = 100, PRIVATE_MODE = S_IRUSR | S_IWUSR };

static void name_file(char name[XL_OWN_NAME_SIZE], uint64_t time, const char *suffix)
{
    name[xl_format(name, XL_OWN_NAME_SIZE - 1, "%s.%016" PRIu64 ".%" PRIu32 "%s", xl_spool_prefix(),
                   time, xl_pid(), suffix)
             .size] = '\0';
}

static int complete(const struct xl_own_file *file, int directory, const char *draft,
                    struct xl_span header, uint64_t size)
{
    const int fd = xl_fd_number(&file->fd);
    const int error = xl_spool_lock(directory, draft, fd, LOCK_EX);
    if (error)
        return error;
    /* Only the holder of the draft can take the name, so it stays free until the rename. */
    struct stat status;
    if (XL_SYS(fstatat(directory, file->name, &status, AT_SYMLINK_NOFOLLOW)) == 0)
        return -EEXIST;
    if (errno != ENOENT || XL_SYS(fchmod(fd, PRIVATE_MODE)) < 0)
        return -errno;
    XL_STEP("spool: draft locked");

    const ssize_t written = XL_SYS(write(fd, header.data, header.size));
    if (written != (ssize_t)header.size)
        return written < 0 ? -errno : -ENOSPC;
    if (size > header.size && XL_SYS(ftruncate(fd, (off_t)size)) < 0)
        return -errno;
    XL_STEP("spool: draft filled");
    return XL_SYS(renameat(directory, draft, directory, file->name)) < 0 ? -errno : 0;
}

static int try_name(struct xl_own_file *file, uint64_t time, struct xl_span header, uint64_t size)
{
    char draft[XL_OWN_NAME_SIZE];
    name_file(draft, time, XL_DRAFT_SUFFIX);
    const int directory = xl_spool_area_open(file->area, true);
    if (directory < 0)
        return directory;
    const int fd =
        XL_SYS(openat(directory, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE));
    int error = xl_fd_adopt(&file->fd, fd);
    XL_STEP("spool: draft made");
    if (!error)
        error = complete(file, directory, draft, header, size);
    if (error && fd >= 0)
        XL_SYS_SURE(unlinkat(directory, draft, 0));
    if (error)
        xl_fd_close(&file->fd);
    XL_SYS_SURE(close(directory));
    return error;
}

int xl_own_file_create(struct xl_own_file *file, const char *suffix, uint64_t time,
                       struct xl_span header, uint64_t size)
{
    if (size > xl_file_size_limit())
        return -EFBIG;
    file->area = xl_spool_area();
    /* The name may be taken, or another process may clear away the draft or the directory. */
    int error = -EEXIST;
    for (uint64_t i = 0; i < TRIES && (error == -EEXIST || error == -EBUSY || error == -ENOENT);
         i++) {
        name_file(file->name, time + i, suffix);
        error = try_name(file, time + i, header, size);
    }
    if (error)
        xl_spool_area_tidy(file->area);
    return error;
}

int xl_own_file_reopen(const struct xl_own_file *file)
{
    struct stat status = {0};
    if (XL_SYS(fstat(xl_fd_number(&file->fd), &status)) < 0)
        return -errno;
    const int directory = xl_spool_area_open(file->area, false);
    if (directory < 0)
        return directory;
    const int fd =
        XL_SYS(openat(directory, file->name, O_RDWR | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC));
    const int error = fd < 0 ? -errno : xl_spool_compare(fd, &status);
    XL_SYS_SURE(close(directory));
    if (error && fd >= 0)
        XL_SYS_SURE(close(fd));
    return error ? error : fd;
}

void xl_own_file_unlink(const struct xl_own_file *file)
{
    const int directory = xl_spool_area_open(file->area, false);
    if (directory < 0)
        return;
    XL_SYS_SURE(unlinkat(directory, file->name, 0));
    XL_SYS_SURE(close(directory));
    xl_spool_area_tidy(file->area);
}

void xl_own_file_rename(struct xl_own_file *file)
{
    const int directory = xl_spool_area_open(file->area, false);
    if (directory < 0)
        return;
    char name[XL_OWN_NAME_SIZE];
    memcpy(name, file->name, sizeof name);
    xl_copy(name, xl_spool_prefix(), strlen(xl_spool_prefix()));
    if (XL_SYS(renameat(directory, file->name, directory, name)) == 0)
        memcpy(file->name, name, sizeof name);
    XL_SYS_SURE(close(directory));
}
