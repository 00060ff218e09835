/*
 * The flock is held by an anchor (os/memory.h), and by a descriptor as well on file systems where
 * that may not be enough. The file is mapped through a second description, which holds no lock.
 */
#include "spool/spool.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "buffer/catalog.h"
#include "buffer/registry.h"
#include "os/memory.h"
#include "os/process.h"
#include "os/sys.h"

/* The host needs the file system too. A pool takes at most this share of what is free. */
enum { POOL_SHARE = 8, LEAST_POOL_SHARE = 2 };

enum { CATALOG_UNIT = 1 << 20, CATALOG_SHARE = 4 };

struct xl_journal xl_spool_journal;

static struct {
    struct xl_own_file own;
    uint64_t time;
    void *head; /* the header, the catalog and the slots; NULL when there is no file */
    size_t head_size;
    size_t catalog_size;
    void *anchor;
    _Atomic bool has_name;
} file;

static void release(void)
{
    file.has_name = false;
    xl_fd_close(&file.own.fd);
    xl_unmap(file.anchor, XL_ANCHOR_SIZE);
    xl_unmap(file.head, file.head_size);
    file.anchor = file.head = NULL;
}

/* Under a limit on file sizes, it takes only a share of what the pool leaves. */
static uint32_t catalog_size(const struct xl_store *store)
{
    const uint64_t limit = xl_file_size_limit();
    const uint64_t pool = (uint64_t)store->pool_pages * XL_PAGE_SIZE;
    const uint64_t units = (limit - XL_MIN(limit, pool)) / CATALOG_SHARE / CATALOG_UNIT;
    return (uint32_t)XL_MIN(XL_MAX(units, 1) * CATALOG_UNIT, (uint64_t)XL_CATALOG_SIZE);
}

static int create(const struct xl_store *store)
{
    struct xl_spool_header header = {
        .version = XL_SPOOL_VERSION,
        .pid = xl_pid(),
        .catalog_size = catalog_size(store),
        .slot_count = XL_SLOTS,
        .identity = xl_spool_identity,
    };
    memcpy(header.magic, XL_SPOOL_MAGIC, sizeof header.magic);
    /* Under a limit on file sizes, the threads whose own pages do not fit share a lane. */
    const uint64_t limit = XL_MAX(xl_file_size_limit(), xl_spool_pages_at(&header));
    const uint64_t fitting = (limit - xl_spool_pages_at(&header)) / XL_PAGE_SIZE;
    header.page_count = (uint32_t)XL_MIN(xl_store_page_count(store), fitting);
    if (header.page_count < store->pool_pages + 2)
        return -EFBIG;

    file.catalog_size = header.catalog_size;
    /* With the slack that follows the last slot. */
    file.head_size = xl_spool_pages_at(&header) + XL_PAGE_SIZE;
    file.time = (uint64_t)xl_wall() / XL_US;
    const int error = xl_own_file_create(&file.own, XL_SPOOL_SUFFIX, file.time,
                                         (struct xl_span){(const char *)&header, sizeof header},
                                         xl_spool_size(&header));
    file.has_name = !error;
    return error;
}

static int map(struct xl_store *store, int fd)
{
    const uint64_t least = xl_least_pool(store->max_line);
    const uint64_t available = xl_space_of(fd).available / XL_PAGE_SIZE;
    if (least > available / LEAST_POOL_SHARE)
        return -ENOSPC;
    const uint64_t capacity = XL_MAX(XL_MIN(available / POOL_SHARE, store->pool_pages), least);

    /* The catalog becomes accessible as it is used, or mlockall() would fill all of it in. */
    int error = xl_map_file(&file.head, file.head_size, PROT_NONE, MAP_SHARED, fd, 0);
    if (error)
        return error;
    char *const head = file.head;
    if (!xl_map_allow(head, XL_MAP_ALIGNMENT) ||
        !xl_map_allow(head + file.catalog_size, file.head_size - file.catalog_size))
        return -ENOMEM;
    if (!xl_map_allocate(head, sizeof(struct xl_spool_header)) ||
        !xl_catalog_attach(head, file.catalog_size))
        return -ENOSPC;
    error = xl_store_map_file(store, fd, xl_spool_pages_at(file.head), (uint32_t)capacity);
    /* Last, since a handler may start to use a slot at once. */
    if (!error && !xl_slots_move(store, head + xl_spool_slots_at(file.head))) {
        xl_store_unmap_file(store);
        error = -ENOSPC;
    }
    if (error)
        xl_catalog_attach(NULL, 0);
    return error;
}

static int create_and_map(struct xl_store *store)
{
    int error = create(store);
    if (!error)
        error = xl_anchor_create(&file.anchor, xl_fd_number(&file.own.fd));
    const int fd = error ? error : xl_own_file_reopen(&file.own);
    if (fd < 0)
        return fd;
    error = map(store, fd);
    if (!error && xl_anchor_holds_lock(fd))
        xl_fd_close(&file.own.fd);
    XL_SYS_SURE(close(fd));
    return error;
}

int xl_spool_open(struct xl_store *store)
{
    /* This holds off a fork by another thread, whose child would find it all half done. */
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    const int error = create_and_map(store);
    if (error) {
        xl_spool_remove();
        release();
    }
    xl_registry_unlock(&held);
    if (error)
        return error;

    /* For lines that no pass ever sees. */
    struct xl_timescale scale = {0};
    xl_clock_settle();
    xl_clock_refresh(&scale, INT64_MIN);
    xl_spool_journal.header = file.head;
    xl_journal_set_scale(&xl_spool_journal, &scale);
    XL_STEP("spool: opened");
    return 0;
}

void xl_spool_update_identity(void)
{
    if (xl_spool_journal.header)
        xl_spool_journal.header->identity = xl_spool_identity;
}

uint64_t xl_spool_earlier_time(unsigned rank)
{
    return file.has_name ? file.time - 1 - rank : (uint64_t)xl_wall() / XL_US;
}

bool xl_spool_is_missing(void)
{
    const int directory = file.has_name ? xl_spool_area_open(file.own.area, true) : -1;
    if (directory < 0)
        return false;
    struct stat status;
    const bool is_missing =
        XL_SYS(fstatat(directory, file.own.name, &status, 0)) < 0 && errno == ENOENT;
    XL_SYS_SURE(close(directory));
    return is_missing;
}

void xl_spool_rename(void)
{
    if (file.has_name)
        xl_own_file_rename(&file.own);
}

void xl_spool_remove(void)
{
    if (atomic_exchange(&file.has_name, false))
        xl_own_file_unlink(&file.own);
}

void xl_spool_close(bool in_use)
{
    if (!file.head)
        return;
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    xl_spool_journal.header = NULL;
    xl_catalog_attach(NULL, 0);
    if (in_use)
        file.head = NULL;
    release();
    xl_registry_unlock(&held);
}

void xl_spool_forked(struct xl_store *store, bool in_use)
{
    xl_spool_fd_close(XL_ALL_KEPT);
    file.anchor = NULL;
    if (file.head && in_use)
        xl_map_replace(file.head, file.head_size, true);
    if (in_use)
        xl_store_make_private(store);
    xl_spool_close(in_use);
}
