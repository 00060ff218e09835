#include "sink/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "text/format.h"
#include "text/time.h"

enum { MICROSECONDS = 1000000 };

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
    if (strlen(entry) != size + XL_ARCHIVE_SUFFIX_SIZE)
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

int xl_archive_add(struct xl_listing *directory, const char *name, int64_t stamp)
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

static int newest_first(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*b)->d_name, (*a)->d_name);
}

int xl_archive_prune(const char *directory, const char *name, size_t keep)
{
    struct dirent **entries = NULL;
    const int count = XL_SYS(scandir(directory, &entries, NULL, newest_first));
    int error = count < 0 ? -errno : 0;
    size_t seen = 0;
    for (int i = 0; i < count; i++) {
        const bool is_file = entries[i]->d_type == DT_REG || entries[i]->d_type == DT_UNKNOWN;
        if (!error && is_file && stamp_of(entries[i]->d_name, name) >= 0 && ++seen > keep) {
            char path[PATH_MAX + NAME_MAX + 1];
            (void)snprintf(path, sizeof path, "%s%s", directory, entries[i]->d_name);
            error = XL_SYS(unlink(path)) < 0 && errno != ENOENT ? -errno : 0;
        }
        free(entries[i]);
    }
    free(entries);
    return error;
}
