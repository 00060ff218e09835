/* The one include of a Criterion file: every helper, and the assertions that go with them. */
#pragma once

#include "support/child.h"
#include "support/pipe.h"
#include "support/plain.h"
#include "support/tally.h"

#include <criterion/criterion.h>
#include <string.h>

/* Skips the test when something that it needs is missing, or fails it when $CI is set. */
void require(bool present, const char *what);
void require_program(const char *name);

#define ASSERT_THAT_(type, value, condition, describe)                                             \
    do {                                                                                           \
        const type it = (value);                                                                   \
        cr_assert(condition, "%s", describe(it));                                                  \
    } while (0)

#define assert_exited(ended, with)                                                                 \
    ASSERT_THAT_(struct child, ended, it.code == (with), describe_child)
#define assert_killed(ended, by)                                                                   \
    ASSERT_THAT_(struct child, ended, it.signal == (by), describe_child)
#define assert_complete(sum) ASSERT_THAT_(struct tally, sum, is_complete(it), describe_tally)
#define assert_accounted(sum) ASSERT_THAT_(struct tally, sum, is_accounted(it), describe_tally)

/* This test's own /dev/shm. */
const char *shared_memory(void);

/* For a call of the library that must succeed. */
#define assert_ok(call) cr_assert((call) == 0, "%s: %s", #call, crosslog_error())

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *const text_ = (text), *const part_ = (part);                                   \
        cr_assert(strstr(text_, part_), "no \"%s\" in \"%.2000s\"", part_, text_);                 \
    } while (0)
