#include "sink/archives.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/descriptor.h"
#include "os/sys.h"
#include "text/format.h"
#include "text/zone.h"

enum { MICROSECONDS = 1000000 };

struct survey {
    size_t count;
    int64_t newest;
    int64_t oldest[32]; /* ascending */
};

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

static void note(struct survey *survey, int64_t stamp)
{
    size_t place = XL_MIN(survey->count, XL_LENGTH(survey->oldest));
    for (; place > 0 && survey->oldest[place - 1] > stamp; place--)
        if (place < XL_LENGTH(survey->oldest))
            survey->oldest[place] = survey->oldest[place - 1];
    if (place < XL_LENGTH(survey->oldest))
        survey->oldest[place] = stamp;
    survey->newest = XL_MAX(survey->newest, stamp);
    survey->count++;
}

static int take_survey(struct survey *survey, int directory, const char *name)
{
    *survey = (struct survey){.newest = -1};
    if (XL_SYS(lseek(directory, 0, SEEK_SET)) < 0)
        return -errno;
    struct xl_listing listing = {.fd = directory};
    for (const char *entry; (entry = xl_next_file(&listing));)
        if (stamp_of(entry, name) >= 0)
            note(survey, stamp_of(entry, name));
    return listing.error;
}

int xl_archive_add(int directory, const char *name, int64_t stamp)
{
    struct survey survey;
    const int error = take_survey(&survey, directory, name);
    if (error)
        return error;
    char archive[NAME_MAX + 1];
    name_archive(archive, name, XL_MAX(stamp, survey.newest + 1));
    return XL_SYS(renameat(directory, name, directory, archive)) < 0 ? -errno : 0;
}

int xl_archive_prune(int directory, const char *name, size_t keep)
{
    for (;;) {
        struct survey survey;
        const int error = take_survey(&survey, directory, name);
        if (error || survey.count <= keep)
            return error;
        const size_t excess = survey.count - keep;
        for (size_t i = 0; i < XL_MIN(excess, XL_LENGTH(survey.oldest)); i++) {
            char archive[NAME_MAX + 1];
            name_archive(archive, name, survey.oldest[i]);
            if (XL_SYS(unlinkat(directory, archive, 0)) < 0 && errno != ENOENT)
                return -errno;
        }
        if (excess <= XL_LENGTH(survey.oldest))
            return 0;
    }
}
