#include "support/support.h"

#include <criterion/hooks.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>

/*
 * The runner does this once, and each test's process inherits it. The tests' directories go
 * inside the runner's, so that those of tests that crashed are removed too.
 */
ReportHook(PRE_ALL)(struct criterion_test_set *tests)
{
    (void)tests;
    clean_environment();
    setenv("TMPDIR", temp_dir(), 1);
    setenv("CROSSLOG_TEST_RUN", temp_dir(), 1);
    /* Some tests change their user. */
    MUST(chmod(temp_dir(), 0711) == 0);
}

static bool starts_in_shared_memory(void)
{
    const char *const parent = getenv("TMPDIR");
    return strstr(BUILD_ROOT, "/dev/shm") || (parent && strstr(parent, "/dev/shm"));
}

/* Each test gets a /dev/shm of its own, which the programs that it starts inherit. */
__attribute__((constructor)) static void make_shared_memory(void)
{
    const char *const run = getenv("CROSSLOG_TEST_RUN");
    if (!run) {
        /* Programs that use the installed library, and die, are not to litter the machine's. */
        if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
            !starts_in_shared_memory())
            mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL);
        return;
    }
    char *const path = text_of("%s/shm-XXXXXX", run);
    MUST(mkdtemp(path) && chmod(path, 01777) == 0);
    setenv("CROSSLOG_TEST_SHM", path, 1);
}

const char *shared_memory(void)
{
    return getenv("CROSSLOG_TEST_SHM");
}

void require(bool present, const char *what)
{
    if (present)
        return;
    const char *const ci = getenv("CI");
    if (ci && *ci)
        cr_assert_fail("CI must provide %s", what);
    cr_skip_test("needs %s", what);
}

void require_program(const char *name)
{
    require(program_exists(name), name);
}
