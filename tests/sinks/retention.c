/* keep and max_total, and what they cost. */
#include <stdlib.h>
#include <unistd.h>

#include "os/hooks.h"
#include "sinks/helpers.h"

enum { DAY = 24 * 3600 };

/* 2027-01-20T00:00:00Z */
static const int64_t today = 1800403200;

static const char *make_archive(int day, const char *suffix, size_t size)
{
    const char *const path = text_of("%s.2027-01-%02dT00-00-00.000000%s", log_path(), day, suffix);
    write_file(path, padding(size));
    return path;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static size_t total_size(void)
{
    const struct lines files = log_files();
    size_t total = 0;
    for (size_t i = 0; i < files.count; i++)
        total += size_of(files.at[i]);
    return total;
}

Test(retention, keep_counts_an_archive_once_whoever_compressed_it)
{
    const char *const gone[] = {make_archive(1, ".xz", 1), make_archive(2, ".gz", 1),
                                make_archive(2, "", 1), make_archive(3, ".bz2", 1)};
    const char *const kept[] = {make_archive(4, ".zst", 1), make_archive(5, "", 1),
                                make_archive(5, ".gz", 1), make_archive(1, ".saved", 1)};
    open_log("every=daily keep=2");
    for (size_t i = 0; i < COUNT_OF(gone); i++)
        cr_assert(!exists(gone[i]) && exists(kept[i]), "%s, %s", gone[i], kept[i]);
}

Test(retention, an_archive_goes_when_it_passes_its_age_with_no_rotation)
{
    set_wall_clock(today);
    const char *const old = make_archive(5, ".gz", 1);
    const char *const ageing = make_archive(7, "", 1);
    const char *const young = make_archive(19, "", 1);
    open_log("rotate=1G keep='14 days' clock=system");
    CROSSLOG_INFO("today");
    assert_ok(crosslog_flush(-1));
    cr_assert(!exists(old) && exists(ageing));
    set_wall_clock(today + 2L * DAY);
    CROSSLOG_INFO("later");
    assert_ok(crosslog_flush(-1));
    cr_assert(!exists(ageing) && exists(young));
}

static void stay_within(const char *settings, size_t least)
{
    open_log("mode=unbuffered max_total=16K %s", settings);
    for (long number = 0; number < 600; number++) {
        log_range(0, number, number + 1, 60);
        cr_assert_leq(total_size(), 16384 + 200);
    }
    cr_assert_gt(total_size(), least);
    assert_contains(read_file(log_path(), NULL), " 0/599 ");
}

Test(retention, max_total_bounds_the_file_and_its_archives)
{
    const char *const theirs = make_archive(1, ".xz", 13000);
    stay_within("rotate=2K", 12000);
    cr_assert_not(exists(theirs));
}

Test(retention, max_total_bounds_a_day_that_is_too_large)
{
    stay_within("every=daily", 8000);
}

static size_t largest_total;

static void note_total(const char *step)
{
    if (strcmp(step, "sink: before write") == 0 && total_size() > largest_total)
        largest_total = total_size();
}

Test(retention, max_total_holds_within_a_burst_and_without_the_other_keys)
{
    setenv("CROSSLOG", "every=none", 1);
    open_log("mode=loop every=daily max_total=64K");
    log_range(0, 0, 5000, 60);
    xl_hooks.step = note_total;
    assert_ok(crosslog_flush(-1));
    cr_assert(largest_total > 32768 && largest_total <= 65536 + 16384, "%zu", largest_total);
}

Test(retention, an_empty_file_costs_no_archive_until_it_has_a_line)
{
    const char *const newest = make_archive(2, "", 1);
    const char *const older = make_archive(1, "", 1);
    open_log("rotate=1M keep=0");
    cr_assert(exists(newest) && !exists(older));
    CROSSLOG_INFO("first");
    assert_ok(crosslog_flush(-1));
    cr_assert_not(exists(newest));
}

static atomic_long listings;

static void count_listings(const char *step)
{
    listings += strcmp(step, "archives: listing") == 0;
}

Test(retention, keeping_all_lists_the_directory_once)
{
    xl_hooks.step = count_listings;
    open_log("mode=unbuffered rotate=128");
    log_range(0, 0, 100, 60);
    cr_assert_eq(log_files().count, 100);
    cr_assert_eq(listings, 1);
}

Test(retention, many_archives_are_not_listed_for_each_rotation)
{
    enum { KEPT = 2560, ROTATIONS = 100 };
    write_file(temp_path("model"), "");
    for (int i = 0; i < KEPT + 500; i++)
        MUST(link(temp_path("model"), text_of("%s.2020-01-01T00-00-00.%06d", log_path(), i)) == 0);
    xl_hooks.step = count_listings;
    open_log("mode=unbuffered rotate=128 keep=%d", KEPT);
    cr_assert_leq(listings, 2);
    cr_assert_eq(log_files().count, KEPT + 1);
    for (long number = 0; number < ROTATIONS; number++) {
        log_range(0, number, number + 1, 60);
        assert_ok(crosslog_flush(-1));
    }
    cr_assert_lt(listings, ROTATIONS / 2);
    assert_ok(crosslog_close());
    cr_assert_eq(log_files().count, KEPT + 1);
}
