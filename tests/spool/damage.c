/* Spool files that are not what a process would have left. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "buffer/format.h"
#include "spool/victims.h"
#include "support/support.h"

TestSuite(spool_damage, .init = reset_fixture);

enum { LINES = 400 };

static void overwrite(const char *path, size_t offset, const void *bytes, size_t size)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    cr_assert_eq(pwrite(fd, bytes, size, (off_t)offset), (ssize_t)size);
    close(fd);
}

/* Where the page with this sequence number is. */
static size_t find_page(const char *path, uint64_t sequence)
{
    size_t size = 0;
    const char *const bytes = read_file(path, &size);
    struct xl_spool_header header;
    memcpy(&header, bytes, sizeof header);
    size_t at = xl_spool_pages_at(&header);
    while (at < size && memcmp(bytes + at, &sequence, sizeof sequence) != 0)
        at += XL_PAGE_SIZE;
    cr_assert_lt(at, size);
    return at;
}

static void assert_set_aside(const char *path, const char *as, const char *notice)
{
    const char *const aside = text_of("%s.%s", path, as);
    cr_assert_eq(access(aside, F_OK), 0, "no %s", aside);
    cr_assert_neq(access(path, F_OK), 0);
    assert_contains(read_file(main_log(), NULL), notice);
    assert_contains(read_file(main_log(), NULL),
                    text_of("set aside as %s", strrchr(aside, '/') + 1));
    cr_assert_eq(recover_here(""), 0);
}

Test(spool_damage, a_newer_file_is_set_aside_untouched)
{
    const char *const path = leave_spool("memory=64K", LINES);
    overwrite(path, offsetof(struct xl_spool_header, version), &(uint32_t){XL_SPOOL_VERSION + 1},
              sizeof(uint32_t));
    size_t size = 0;
    const char *const before = read_file(path, &size);
    cr_assert_eq(recover_here(""), 0);
    assert_set_aside(path, "newer", "a newer version");
    cr_assert_eq(memcmp(read_file(text_of("%s.newer", path), NULL), before, size), 0);
}

Test(spool_damage, what_is_no_spool_is_set_aside_and_replaces_nothing)
{
    const char *const path = text_of("%s/test.1.1.spool", spool_dir());
    write_file(path, "");
    recover_here("");
    assert_set_aside(path, "damaged", "not a spool file");
    write_file(path, "text");
    recover_here("");
    assert_set_aside(path, "damaged.2", "not a spool file");
}

Test(spool_damage, a_bad_record_costs_only_its_own_line)
{
    const char *const path = leave_spool("memory=64K", LINES);
    const size_t origin = find_page(path, 2) + sizeof(struct xl_page);
    struct xl_record record;
    memcpy(&record, read_file(path, NULL) + origin, sizeof record);
    overwrite(path, origin + record.size + offsetof(struct xl_record, site), "\xff\xff", 2);
    cr_assert_eq(recover_here(""), LINES - 1);
    cr_assert_eq(tally_file(main_log(), 1, LINES).missing, 1);
    assert_set_aside(path, "damaged", "damaged in 1 place,");
}

Test(spool_damage, a_page_that_was_wiped_is_noticed)
{
    static const char zeroes[XL_PAGE_SIZE];
    const char *const path = leave_spool("memory=64K", LINES);
    overwrite(path, find_page(path, 2), zeroes, sizeof zeroes);
    recover_here("");
    const struct tally tally = tally_file(main_log(), 1, LINES);
    cr_assert(tally.missing > 0 && tally.missing < LINES / 4, "%s", describe_tally(tally));
    assert_set_aside(path, "damaged", "damaged in 1 place,");
}

Test(spool_damage, a_file_that_was_cut_short_gives_what_it_still_has)
{
    const char *const path = leave_spool("memory=64K", LINES);
    cr_assert_eq(truncate(path, (off_t)find_page(path, 1) + XL_PAGE_SIZE), 0);
    cr_assert_eq(recover_here(""), LINES);
    assert_complete(tally_file(main_log(), 1, LINES));
    assert_set_aside(path, "damaged", "damaged in 1 place,");
}

static int die_among_the_parts(void *unused)
{
    (void)unused;
    open_undrained("");
    log_series(0, 0, 3);
    kill_at("publish: page filled");
    CROSSLOG_INFO(NUMBERED(0, 3, 20000));
    return 0;
}

Test(spool_damage, half_of_a_large_line_is_no_damage)
{
    run_victim(die_among_the_parts, NULL);
    cr_assert_eq(recover_here(""), 3);
    cr_assert_eq(count_lines(main_log()), 4);
    cr_assert_eq(files_in(spool_dir()).count, 0);
}

Test(spool_damage, random_damage_never_stops_open_or_forges_a_line)
{
    size_t size = 0;
    const char *const fixture = read_file(SOURCE_ROOT "/tests/spool/version1/sample.spool", &size);
    const char *const path = text_of("%s/test.1.1.spool", spool_dir());
    uint64_t seed = 7;
    for (int round = 0; round < 60; round++) {
        reset_fixture();
        write_file(path, "");
        overwrite(path, 0, fixture, size);
        for (int i = 0; i < 8; i++) {
            /* The headers of the file, of pages and of records are where the lengths are. */
            const size_t block = random_below(&seed, size / XL_SLOT_SIZE) * XL_SLOT_SIZE;
            overwrite(path, block + random_below(&seed, 80), &(uint64_t){random_next(&seed)}, 1);
        }
        const uint64_t lines = recover_here("memory=4K max_line=100");
        cr_assert_neq(access(path, F_OK), 0, "round %d", round);
        cr_assert_eq(count_lines(main_log()) - (size_t)count_in_logs("main", "spool"), lines);
    }
}
