#include "archive/archive.h"

#include "os/time.h"
#include "text/format.h"

enum { MICROSECONDS = 1000000 };

static const char *const suffixes[] = {
    [XL_PLAIN] = "",
    [XL_PARTIAL] = ".tmp",
    [XL_ZSTD] = ".zst",
    [XL_GZIP] = ".gz",
    ".xz",
    ".bz2",
    ".lz4",
    ".zstd",
    ".lz",
    ".lzma",
    ".lzo",
    ".br",
    ".Z",
    ".zip",
    ".7z",
};

/* A partial file is hidden, so that no pattern for the archives takes it in. */
void xl_archive_name(char out[NAME_MAX + 1], const char *name, struct xl_archive archive)
{
    const struct xl_civil_time time = xl_civil_time(archive.stamp / MICROSECONDS);
    const struct xl_span text = xl_format(
        out, NAME_MAX, "%s%s.%04d-%02d-%02dT%02d-%02d-%02d.%06d%s",
        archive.form == XL_PARTIAL ? "." : "", name, time.year, time.month, time.day, time.hour,
        time.minute, time.second, (int)(archive.stamp % MICROSECONDS), suffixes[archive.form]);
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

static int64_t take_stamp(const char **text)
{
    const int64_t year = take_number(text, 4);
    const int64_t month = take_number(text, 2);
    int64_t stamp = days_since_1970(year, month, take_number(text, 2));
    stamp = stamp * 24 + take_number(text, 2);
    stamp = stamp * 60 + take_number(text, 2);
    stamp = stamp * 60 + take_number(text, 2);
    return stamp * MICROSECONDS + take_number(text, 6);
}

bool xl_archive_parse(const char *entry, const char *name, struct xl_archive *archive)
{
    const size_t size = strlen(name);
    const bool is_hidden = strspn(entry, ".") > strspn(name, ".");
    const char *at = entry + is_hidden;
    if (strncmp(at, name, size) != 0 || strlen(at) < size + XL_STAMP_SIZE)
        return false;
    at += size;
    archive->stamp = take_stamp(&at);
    size_t form = 0;
    while (form < XL_LENGTH(suffixes) && strcmp(at, suffixes[form]) != 0)
        form++;
    if (archive->stamp < 0 || form == XL_LENGTH(suffixes))
        return false;
    archive->form = (enum xl_form)form;
    char ours[NAME_MAX + 1];
    xl_archive_name(ours, name, *archive);
    return strcmp(ours, entry) == 0;
}

int64_t xl_zone_offset(enum xl_time time, int64_t wall)
{
    return time == XL_TIME_LOCAL ? xl_zone_at(wall / XL_SECOND).offset : 0;
}

int64_t xl_archive_stamp(enum xl_time time, int64_t wall)
{
    return (wall + xl_zone_offset(time, wall) * XL_SECOND) / XL_US;
}
