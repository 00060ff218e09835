/* Who may read a file that takes another's place. */
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "defaults/state.h"
#include "sinks/helpers.h"

enum { USER = 65534, GROUP = 65533 };

static void make_log(mode_t mode, uid_t user, gid_t group)
{
    umask(022);
    write_file(log_path(), "");
    MUST(chown(log_path(), user, group) == 0 && chmod(log_path(), mode) == 0);
}

static const char *access_of_log(void)
{
    struct stat status;
    MUST(stat(log_path(), &status) == 0);
    return text_of("%o %u:%u", status.st_mode & 07777, status.st_uid, status.st_gid);
}

static void rotate(const char *settings)
{
    open_log("rotate=1K %s", settings);
    log_range(0, 0, 30, 40);
    MUST(crosslog_close() == 0 && log_files().count > 1);
}

Test(access, rotation_keeps_a_mode_that_is_narrower_or_wider_than_the_umask)
{
    static const mode_t modes[] = {0600, 0664};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        make_log(modes[i], getuid(), getgid());
        const char *const before = access_of_log();
        rotate("");
        cr_assert_str_eq(access_of_log(), before);
    }
}

Test(access, so_does_a_reopen_after_a_chmod_and_a_rename)
{
    open_log("mode=buffered");
    make_log(0600, getuid(), getgid());
    const char *const before = access_of_log();
    cr_assert_eq(rename(log_path(), temp_path("old")), 0);
    CROSSLOG_INFO("new");
    assert_ok(crosslog_close());
    cr_assert_str_eq(access_of_log(), before);
}

Test(access, a_missing_file_gets_the_mode_of_its_last_archive)
{
    make_log(0600, getuid(), getgid());
    const char *const before = access_of_log();
    cr_assert_eq(rename(log_path(), text_of("%s.2020-01-01T00-00-00.000000.gz", log_path())), 0);
    open_log("rotate=1M");
    cr_assert_str_eq(access_of_log(), before);
}

Test(access, root_keeps_the_owner_and_file_mode_comes_first)
{
    require_root();
    make_log(0640, USER, GROUP);
    rotate("");
    cr_assert_str_eq(access_of_log(), "640 65534:65533");
    rotate("file_mode=0604");
    cr_assert_str_eq(access_of_log(), "604 65534:65533");
}

static int rotate_outside_the_group(void *unused)
{
    (void)unused;
    MUST(setgroups(0, NULL) == 0 && setgid(USER) == 0 && setuid(USER) == 0);
    rotate("spool=none");
    return 0;
}

Test(access, another_group_does_not_get_the_old_ones_rights)
{
    require_root();
    make_log(0640, USER, GROUP);
    cr_assert_eq(chmod(temp_dir(), 0777), 0);
    assert_exited(run_child(rotate_outside_the_group, NULL), 0);
    cr_assert_str_eq(access_of_log(), "600 65534:65534");
}

Test(access, an_acl_is_kept_and_none_is_gained)
{
    require_program("setfacl");
    make_log(0600, getuid(), getgid());
    if (run_program(ARGV("setfacl", "-m", "u:65534:r", log_path())).code != 0)
        cr_skip_test("needs a file system with ACLs");
    rotate("");
    assert_contains(run_program(ARGV("getfacl", "-pn", log_path())).out,
                    "user:65534:r--\ngroup::---\n");

    assert_exited(run_program(ARGV("setfacl", "-b", log_path())), 0);
    assert_exited(run_program(ARGV("setfacl", "-dm", "u:65534:r", temp_dir())), 0);
    rotate("");
    cr_assert_null(strstr(run_program(ARGV("getfacl", "-pn", log_path())).out, "65534"));
}
