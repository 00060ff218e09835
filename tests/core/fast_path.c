#include "support/support.h"

Test(fast_path, each_named_call_and_setting_takes_it)
{
    assert_exited(run_program(ARGV(BUILD_ROOT "/tests/core/fast_path")), 0);
}
