/* Puts the log in its spool file, and keeps the header in step with the drain. */
#include "log/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "buffer/registry.h"
#include "buffer/sites.h"
#include "buffer/slots.h"
#include "drain/pass.h"
#include "log/journal.h"
#include "log/lifetime.h"
#include "log/recovery.h"
#include "os/error.h"
#include "os/memory.h"
#include "os/sys.h"
#include "sink/table.h"
#include "spool/file.h"

/* Absolute, for a child that has changed its working directory. */
static char directory_path[XL_PATH_SIZE];

static struct xl_spool_file spool;

/* The count of lines that were given up on, when the open batch was staged. */
static _Atomic uint64_t stalled_before;

/*
 * Close or exit has given up on the only sink, so the drain is about to throw lines away that the
 * file could keep. With more sinks, they would all be repeated in those that do work. A handler
 * that gives up may be followed by more of the process's life, which needs the file live.
 */
static bool lines_are_forsaken(void)
{
    const bool is_ending = xl_exit_has_begun() || xl_lock_is_held(&xl_log.control);
    return is_ending && xl_table.abandoned && xl_table.count == 1 &&
           xl_counted(XL_LOST_STALLED) != stalled_before;
}

/* A handler may fork in mid-drain, so these two can find that the spool has gone. */
static void follow_batch(enum xl_batch_step step, const struct xl_timescale *scale)
{
    struct xl_spool_header *const header = spool.header;
    if (!header)
        return;
    if (step == XL_BATCH_STAGED) {
        stalled_before = xl_counted(XL_LOST_STALLED);
        xl_journal_set_scale(header, scale);
        xl_journal_set_state(header, XL_SPOOL_STAGED);
    } else if (step == XL_BATCH_DONE) {
        xl_journal_set_state(header, XL_SPOOL_IDLE);
        xl_journal_set_scale(header, scale);
    } else if (header->state == XL_SPOOL_STAGED) {
        if (lines_are_forsaken())
            xl_spool_file_freeze(&spool);
        xl_journal_set_state(header, XL_SPOOL_WRITTEN);
    }
}

static void follow_write(unsigned sink, int fd, uint64_t lines_sent, size_t lead)
{
    struct xl_spool_place place = {0};
    /* A place that matches no file still tells a recovery that the sink had begun. */
    if (xl_journal_find_place(&place, sink, fd, lines_sent))
        place.offset += lead;
    struct xl_spool_header *const header = spool.header;
    if (header)
        xl_journal_set_place(header, sink, &place);
}

static void follow_drains(bool follow)
{
    xl_pass_watch(follow ? follow_batch : NULL);
    xl_sinks_set_witness((struct xl_witness){.before_write = follow ? follow_write : NULL});
}

static int prepare_directory(const char *path)
{
    const int error = xl_make_absolute(directory_path, sizeof directory_path, path);
    if (error)
        return error;
    /* A last slash would have a link followed. */
    for (size_t size = strlen(directory_path); size > 1 && directory_path[size - 1] == '/';)
        directory_path[--size] = '\0';
    struct stat status = {0};
    if (XL_SYS(lstat(directory_path, &status)) == 0)
        return S_ISLNK(status.st_mode) ? -ELOOP : 0;
    return XL_SYS(mkdir(directory_path, S_IRWXU)) < 0 && errno != EEXIST ? -errno : 0;
}

int xl_spool_open(const struct xl_settings *settings, struct xl_store *store, bool forked)
{

    int error = forked ? 0 : prepare_directory(settings->spool);
    if (!error) {
        /* This holds off a fork by another thread, whose child would keep the lock's descriptor. */
        struct xl_registry_lock held;
        xl_registry_lock(&held);
        error = xl_spool_file_create(&spool, directory_path, settings->name,
                                     xl_store_page_count(store));
        xl_registry_unlock(&held);
    }
    if (error)
        return xl_fail(error, "Cannot make a spool file in '%s': %s.", settings->spool,
                       error == -ELOOP ? "it is a symbolic link, which a spool does not follow"
                                       : strerror(-error));
    /* For lines that no pass ever sees. */
    struct xl_timescale scale = {0};
    xl_clock_settle();
    xl_clock_refresh(&scale, INT64_MIN);
    xl_journal_set_scale(spool.header, &scale);

    char *const file = (char *)spool.header;
    xl_sites_set_catalog((struct xl_catalog *)(void *)(file + XL_SPOOL_CATALOG_AT));
    store->slots = file + xl_spool_slots_at(spool.header);
    store->pages = file + xl_spool_pages_at(spool.header);
    follow_drains(true);
    XL_STEP("spool: opened");
    return 0;
}

void xl_spool_recover(const struct xl_settings *settings)
{
    xl_spool_recover_all(directory_path, settings);
    follow_drains(true);
}

void xl_spool_remove(void)
{
    xl_spool_file_remove(&spool);
}

static void detach(bool in_use)
{
    follow_drains(false);
    xl_sites_set_catalog(NULL);

    if (in_use)
        spool.header = NULL;
    xl_spool_file_release(&spool);
}

void xl_spool_close(bool in_use)
{
    if (!spool.header)
        return;
    detach(in_use);
}

void xl_spool_forked(bool in_use)
{
    if (!spool.header)
        return;
    spool.anchor = NULL;
    if (in_use)
        xl_map_replace(spool.header, spool.mapped);
    detach(in_use);
}
