#include "support/support.h"

Test(fast_path, ordinary_calls_take_it)
{
    enum { SKIPPED = 77 };
    const struct child child = run_program(ARGV(BUILD_ROOT "/tests/core/fast_path"));
    if (child.code == SKIPPED)
        cr_skip_test("needs a kernel that keeps time by the cycle counter");
    assert_exited(child, 0);
}
