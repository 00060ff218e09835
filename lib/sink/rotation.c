/*
 * Rotation by size and by time. The lines' own times decide, so a file holds its own day or hour
 * however late the drain runs.
 *
 * Processes that share a file agree through a lock on the file itself: whoever holds it, and
 * finds the path still leading there, renames it. The others find that the path has moved on, and
 * follow it. Nobody waits for the lock, and the kernel frees it when its holder is killed.
 *
 * An archive is called NAME.2026-12-25T04-07-59.782456. The stamp is in the sink's own time, and
 * always later than the one before, whatever the clock does. No other file is ever touched.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/deadlines.h"
#include "os/signals.h"
#include "sink/file.h"
#include "text/format.h"
#include "text/time.h"

enum { HOUR = 3600, DAY = 24 * HOUR, MICROSECONDS = 1000000, MOST_LINKS = 40 };
enum { SUFFIX_SIZE = sizeof ".2026-12-25T04-07-59.782456" - 1 };

static void name_archive(char out[NAME_MAX + 1], const char *name, int64_t stamp)
{
    const struct xl_civil_time time = xl_civil_time(stamp / MICROSECONDS);
    const struct xl_span text = xl_format(out, NAME_MAX, "%s.%04d-%02d-%02dT%02d-%02d-%02d.%06d",
                                          name, time.year, time.month, time.day, time.hour,
                                          time.minute, time.second, (int)(stamp % MICROSECONDS));
    out[text.size] = '\0';
}

/* Reads `count` characters as digits, whatever they are, and skips the separator before them. */
static int64_t take_number(const char **text, int count)
{
    int64_t number = 0;
    for (++*text; count > 0; count--)
        number = number * 10 + (*(*text)++ & 0xf);
    return number;
}

static int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    /* Counting from March puts the leap day last. */
    if (month <= 2) {
        year--;
        month += 12;
    }
    return year * 365 + year / 4 - year / 100 + year / 400 + (153 * (month - 3) + 2) / 5 + day -
           719469;
}

/* The stamp in an entry's name, or -1 unless we would have given it exactly that name. */
static int64_t stamp_of(const char *entry, const char *name)
{
    const size_t size = strlen(name);
    if (strlen(entry) != size + SUFFIX_SIZE)
        return -1;
    const char *at = entry + size;
    const int64_t year = take_number(&at, 4);
    const int64_t month = take_number(&at, 2);
    int64_t stamp = days_since_1970(year, month, take_number(&at, 2));
    stamp = stamp * 24 + take_number(&at, 2);
    stamp = stamp * 60 + take_number(&at, 2);
    stamp = stamp * 60 + take_number(&at, 2);
    stamp = stamp * MICROSECONDS + take_number(&at, 6);
    if (stamp < 0)
        return -1;
    char ours[NAME_MAX + 1];
    name_archive(ours, name, stamp);
    return strcmp(ours, entry) == 0 ? stamp : -1;
}

/* Renames a file. `stamp` is in microseconds since 1970, with the zone's offset added. */
static int add_archive(struct xl_listing *directory, const char *name, int64_t stamp)
{
    for (const char *entry; (entry = xl_next_file(directory));) {
        const int64_t other = stamp_of(entry, name);
        stamp = XL_MAX(stamp, other + 1);
    }
    if (directory->error)
        return directory->error;
    char archive[NAME_MAX + 1];
    name_archive(archive, name, stamp);
    return XL_SYS(renameat(directory->fd, name, directory->fd, archive)) < 0 ? -errno : 0;
}

static const char *name_of(const struct xl_file *file)
{
    return strrchr(file->path, '/') + 1;
}

/*
 * It is the file that gets renamed, and not a link to it. realpath() would fail whenever another
 * process is between its rename and its open.
 */
static int follow_links(struct xl_file *file)
{
    for (int links = 0; links < MOST_LINKS; links++) {
        char target[XL_PATH_SIZE] = {0};
        const ssize_t size = XL_SYS(readlink(file->path, target, sizeof target - 1));
        if (size < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : -errno;
        const size_t kept = target[0] == '/' ? 0 : (size_t)(name_of(file) - file->path);
        if (kept + (size_t)size >= sizeof file->path)
            return -ENAMETOOLONG;
        memcpy(file->path + kept, target, (size_t)size + 1);
    }
    return -ELOOP;
}

int xl_rotation_start(struct xl_sink *sink, const struct xl_sink_settings *wanted)
{
    struct xl_file *const file = sink->state;
    if (!wanted->rotate && wanted->every == XL_PERIOD_NONE)
        return 0;
    if (file->host_fd >= 0 || !file->descriptor.regular)
        return xl_fail(-EINVAL, "Cannot rotate '%s', which is not a regular file.", wanted->path);

    struct stat status = {0};
    const int error = XL_SYS(fstat(file->descriptor.fd, &status)) < 0 ? -errno : follow_links(file);
    if (error)
        return xl_fail(error, "Cannot rotate '%s': %s.", wanted->path, strerror(-error));
    if (strlen(name_of(file)) > NAME_MAX - SUFFIX_SIZE)
        return xl_fail(-ENAMETOOLONG, "Cannot rotate '%s': its name has more than %d bytes.",
                       wanted->path, NAME_MAX - SUFFIX_SIZE);

    if (wanted->time == XL_TIME_LOCAL)
        xl_zone_load();
    file->rotation = (struct xl_rotation){
        .limit = wanted->rotate,
        .every = wanted->every,
        .time = wanted->time,
        .keep = wanted->keep,
        .latest = status.st_size ? status.st_mtim.tv_sec * XL_SECOND : 0,
    };
    file->rotates = true;
    /* The last process may have rotated in a signal handler, and died. */
    if (wanted->keep != XL_KEEP_ALL && status.st_size > 0)
        xl_table.housekeeping_is_due = file->rotation.prune_due = true;
    sink->splits_minutes = wanted->every != XL_PERIOD_NONE;
    return 0;
}

static int64_t offset_at(const struct xl_rotation *rotation, int64_t wall)
{
    return rotation->time == XL_TIME_LOCAL ? xl_zone_at(wall / XL_SECOND).offset : 0;
}

/* Numbers the days or hours. The hour that summer time repeats gets two numbers. */
static int64_t period_of(const struct xl_rotation *rotation, int64_t wall)
{
    const int64_t length = rotation->every == XL_PERIOD_HOURLY ? HOUR : DAY;
    return (wall / XL_SECOND + offset_at(rotation, wall) % length) / length;
}

/* A line may come a little late for its period. More than that, and the clock was set back. */
static bool is_other_period(const struct xl_rotation *rotation, int64_t wall)
{
    if (rotation->every == XL_PERIOD_NONE || !rotation->latest || !wall)
        return false;
    const int64_t current = period_of(rotation, rotation->latest);
    return period_of(rotation, wall) > current ||
           period_of(rotation, wall + 2 * XL_MINUTE) < current;
}

static size_t room_left(const struct xl_file *file)
{
    const uint64_t used = file->size + file->torn;
    if (!file->rotation.limit)
        return SIZE_MAX;
    return (size_t)XL_MIN(file->rotation.limit - XL_MIN(used, file->rotation.limit), SIZE_MAX);
}

static bool is_due(const struct xl_file *file, struct xl_run run, int64_t wall)
{
    const size_t room = room_left(file);
    return file->descriptor.regular && file->size > 0 &&
           (is_other_period(&file->rotation, wall) || xl_run_text(xl_run_first(run)).size > room);
}

static int lock_file(const struct xl_file *file, short type)
{
    /* One byte far beyond the end, to keep out of the way of other programs' locks. */
    struct flock lock = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = INT64_MAX - 1, .l_len = 1};
    return XL_SYS(fcntl(file->descriptor.fd, F_SETLK, &lock)) < 0 ? -errno : 0;
}

static int archive(struct xl_file *file)
{
    const struct xl_rotation *const rotation = &file->rotation;
    const int64_t now = xl_wall();
    const int64_t wall = is_other_period(rotation, now) ? rotation->latest : now;
    struct xl_listing *const directory = &file->rotation.listing;
    directory->at = directory->size = 0;
    directory->fd = xl_file_open_directory(file);
    if (directory->fd < 0)
        return -errno;
    const int error = add_archive(directory, name_of(file),
                                  (wall + offset_at(rotation, wall) * XL_SECOND) / XL_US);
    XL_SYS_SURE(close(directory->fd));
    return error;
}

/* -EAGAIN when another process is at it. A file system without locks is no reason to stop. */
static int rotate(struct xl_file *file)
{
    const int lock_error = lock_file(file, F_WRLCK);
    if (lock_error == -EAGAIN || lock_error == -EACCES)
        return -EAGAIN;
    XL_STEP("sink: rotation locked");
    int error = xl_file_path_has_moved(file) ? 0 : archive(file);
    XL_STEP("sink: rotation renamed");
    (void)lock_file(file, F_UNLCK);
    if (!error)
        error = xl_file_reopen(file);
    file->rotation.rotated |= !error && file->rotation.keep != XL_KEEP_ALL;
    return error;
}

/* False if the file is still the same, and still due. */
static bool rotate_if_due(struct xl_sink *sink, enum xl_role role, struct xl_run run, int64_t wall)
{
    struct xl_file *const file = sink->state;
    if (xl_monotonic() < file->rotation.not_before)
        return false;
    /* Someone else may have rotated or truncated it. */
    file->next_check = 0;
    if (xl_file_check(sink, role) < 0)
        return false;
    if (!is_due(file, run, wall))
        return true;

    sigset_t mask;
    xl_signals_block(&mask);
    int error = -EAGAIN;
    if (xl_owner_enter_unsafe(role)) {
        error = rotate(file);
        xl_owner_leave_unsafe(role);
    }
    xl_signals_restore(&mask);
    if (error && error != -EAGAIN) {
        file->rotation.not_before = xl_after(XL_ROTATION_RETRY_INTERVAL);
        xl_sink_failed(sink, "rotate", error);
    }
    return !error;
}

struct xl_run xl_rotation_admit(struct xl_sink *sink, enum xl_role role, struct xl_run run)
{
    struct xl_file *const file = sink->state;
    struct xl_rotation *const rotation = &file->rotation;
    int64_t wall = 0;
    run = xl_run_minute(run, &wall);
    if (!sink->mid_line && is_due(file, run, wall) && !rotate_if_due(sink, role, run, wall))
        return run;
    if (wall && (file->size == 0 || wall > rotation->latest))
        rotation->latest = wall;
    return xl_run_lines(run, room_left(file));
}

static int newest_first(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*b)->d_name, (*a)->d_name);
}

void xl_rotation_prune(struct xl_sink *sink)
{
    struct xl_file *const file = sink->state;
    if (!atomic_exchange(&file->rotation.prune_due, false))
        return;
    struct dirent **entries = NULL;
    const int directory = xl_file_open_directory(file);
    const int count =
        directory < 0 ? -1 : XL_SYS(scandir(file->directory, &entries, NULL, newest_first));
    int error = count < 0 ? -errno : 0;
    for (int i = 0, seen = 0; i < count; i++) {
        const char *const name = entries[i]->d_name;
        const bool is_file = entries[i]->d_type == DT_REG || entries[i]->d_type == DT_UNKNOWN;
        if (!error && is_file && stamp_of(name, name_of(file)) >= 0 && ++seen > file->rotation.keep)
            error = XL_SYS(unlinkat(directory, name, 0)) < 0 && errno != ENOENT ? -errno : 0;
        free(entries[i]);
    }
    free(entries);
    if (directory >= 0)
        XL_SYS_SURE(close(directory));
    if (error)
        xl_sink_failed(sink, "delete the archives of", error);
}
