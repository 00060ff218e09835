/* The one include of this directory's Criterion files. Failures name the mode and show the log. */
#pragma once

#include "signals/fixture.h"
#include "signals/frames.h"
#include "support/support.h"

#include <stdlib.h>
#include <unistd.h>

/* Runs `body` in a child, which must die by `signal`, or else exit with `code`. */
void expect_death(int (*body)(void *), struct fixture *fixture, int signal);
void expect_exit(int (*body)(void *), struct fixture *fixture, int code);

/* Every line whose call returned is in the log: once; or at least once. */
void expect_complete(const struct fixture *fixture);
void expect_kept(const struct fixture *fixture);

void expect_logged(const struct fixture *fixture, const char *part, size_t times);

/* Runs `body` in each mode, where it must exit with 0 and leave a complete log. */
void expect_complete_in_each_mode(int (*body)(void *));
