/*
 * The file is made under a draft's name, locked, given all its blocks, mapped, and only then
 * renamed, so a file that is called a spool is always whole.
 *
 * The flock is held by an anchor (os/memory.h), and by a descriptor as well on file systems where
 * that may not be enough. The pages are mapped through a second description, which holds no lock.
 */
#include "spool/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "buffer/registry.h"
#include "os/fd.h"
#include "os/memory.h"
#include "os/process.h"
#include "os/sys.h"
#include "text/format.h"

enum { NAME_TRIES = 100, PRIVATE_MODE = S_IRUSR | S_IWUSR, READ_WRITE = PROT_READ | PROT_WRITE };

struct xl_journal xl_spool_journal;

char xl_spool_directory[XL_PATH_SIZE];

static struct {
    struct xl_spool_header *header; /* the start of the mapping; NULL when there is none */
    size_t mapped;                  /* the file, and a page of slack */
    void *anchor;
    struct xl_fd lock;
    _Atomic bool is_live; /* it has its name, and what the mapping has */
    struct stat status;
    char path[XL_PATH_SIZE + XL_SPOOL_NAME_SIZE];
} file;

static void release(void)
{
    file.is_live = false;
    xl_fd_close(&file.lock);
    xl_unmap(file.anchor, XL_ANCHOR_SIZE);
    xl_unmap(file.header, file.mapped);
    file.anchor = file.header = NULL;
}

/* Maps the file through a description of its own, after making sure that it is still ours. */
static int map_by_name(void **memory, int flags, int directory, const char *name)
{
    const int fd = XL_SYS(openat(directory, name, O_RDWR | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC));
    if (fd < 0)
        return -errno;
    int error = xl_spool_compare(fd, &file.status);
    if (!error)
        error = xl_map_file(memory, file.mapped - XL_PAGE_SIZE, READ_WRITE, flags, fd);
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
static int complete(int directory, const char *draft, const char *name,
                    const struct xl_spool_header *header)
{
    const int fd = xl_fd_number(&file.lock);
    int error = xl_spool_lock(directory, draft, fd, LOCK_EX);
    if (error)
        return error;
    /* Only the holder of the draft can take the name, so it stays free until the rename. */
    if (XL_SYS(fstatat(directory, name, &file.status, AT_SYMLINK_NOFOLLOW)) == 0)
        return -EEXIST;
    if (errno != ENOENT || XL_SYS(fchmod(fd, PRIVATE_MODE)) < 0 ||
        XL_SYS(fstat(fd, &file.status)) < 0)
        return -errno;
    XL_STEP("spool: draft locked");

    file.mapped = xl_spool_size(header) + XL_PAGE_SIZE;
    void *memory = file.header = xl_map(file.mapped);
    error = memory ? allocate(fd, xl_spool_size(header)) : -ENOMEM;
    if (!error)
        error = xl_anchor_create(&file.anchor, fd);
    if (!error)
        error = map_by_name(&memory, MAP_SHARED | MAP_FIXED, directory, draft);
    if (error)
        return error;
    memcpy(file.header, header, sizeof *header);
    XL_STEP("spool: draft filled");
    return XL_SYS(renameat(directory, draft, directory, name)) < 0 ? -errno : 0;
}

static int try_name(int directory, const char *name, const struct xl_spool_header *header)
{
    struct xl_spool_name draft = {{0}};
    xl_format(draft.text, sizeof draft.text - 1, "%s" XL_SPOOL_DRAFT, name);
    const int fd =
        XL_SYS(openat(directory, draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE));
    if (fd < 0)
        return -errno;
    XL_STEP("spool: draft made");
    int error = xl_fd_adopt(&file.lock, fd);
    if (!error)
        error = complete(directory, draft.text, name, header);
    if (error) {
        XL_SYS_SURE(unlinkat(directory, draft.text, 0));
        release();
    } else if (xl_anchor_holds_lock(xl_fd_number(&file.lock))) {
        xl_fd_close(&file.lock);
    }
    return error;
}

static int create(const char *service, size_t page_count)
{
    const int directory = xl_spool_directory_open(xl_spool_directory);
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
            xl_format(file.path, sizeof file.path - 1, "%s/%s", xl_spool_directory, name.text).size;
        file.path[size] = '\0';
        error = try_name(directory, name.text, &header);
    }
    XL_SYS_SURE(close(directory));
    file.is_live = !error;
    return error;
}

void xl_spool_freeze(void)
{
    const size_t size = file.mapped - XL_PAGE_SIZE;
    void *copy = NULL;
    if (!file.is_live || map_by_name(&copy, MAP_PRIVATE, AT_FDCWD, file.path) < 0)
        return;
    if (xl_map_move(copy, size, file.header))
        file.is_live = false;
    else
        xl_unmap(copy, size);
}

void xl_spool_remove(void)
{
    if (atomic_exchange(&file.is_live, false))
        XL_SYS_SURE(unlink(file.path));
}

static int prepare_directory(const char *path)
{
    const int error = xl_make_absolute(xl_spool_directory, sizeof xl_spool_directory, path);
    if (error)
        return error;
    /* A last slash would have a link followed. */
    for (size_t size = strlen(xl_spool_directory); size > 1 && xl_spool_directory[size - 1] == '/';)
        xl_spool_directory[--size] = '\0';
    struct stat status = {0};
    if (XL_SYS(lstat(xl_spool_directory, &status)) == 0)
        return S_ISLNK(status.st_mode) ? -ELOOP : 0;
    return XL_SYS(mkdir(xl_spool_directory, S_IRWXU)) < 0 && errno != EEXIST ? -errno : 0;
}

int xl_spool_open(const char *path, const char *service, struct xl_store *store)
{
    int error = path ? prepare_directory(path) : 0;
    /* This holds off a fork by another thread, whose child would keep the lock's descriptor. */
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    error = error ? error : create(service, xl_store_page_count(store));
    xl_registry_unlock(&held);
    if (error)
        return xl_fail(error, "Cannot make a spool file in '%s': %s.",
                       path ? path : xl_spool_directory,
                       error == -ELOOP ? "it is a symbolic link, which a spool does not follow"
                                       : strerror(-error));

    /* For lines that no pass ever sees. */
    struct xl_timescale scale = {0};
    xl_clock_settle();
    xl_clock_refresh(&scale, INT64_MIN);
    xl_spool_journal.header = file.header;
    xl_journal_set_scale(&xl_spool_journal, &scale);

    char *const start = (char *)file.header;
    xl_sites_set_catalog((struct xl_catalog *)(void *)(start + XL_SPOOL_CATALOG_AT));
    store->slots = start + xl_spool_slots_at(file.header);
    store->pages = start + xl_spool_pages_at(file.header);
    XL_STEP("spool: opened");
    return 0;
}

void xl_spool_close(bool in_use)
{
    if (!file.header)
        return;
    xl_spool_journal.header = NULL;
    xl_sites_set_catalog(NULL);
    if (in_use)
        file.header = NULL;
    release();
}

void xl_spool_forked(bool in_use)
{
    file.anchor = NULL;
    if (file.header && in_use)
        xl_map_replace(file.header, file.mapped);
    xl_spool_close(in_use);
}
