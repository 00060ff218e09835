/*
 * A trial runs its load in a child, and judges the log afterwards. The child's stderr takes
 * both the lines of a closed log and the reports of sanitizers: a verdict prints all of it but
 * the numbered lines.
 */
#pragma once

#include "support/child.h"
#include "support/plain.h"
#include "support/tally.h"

#include <stdatomic.h>

enum { WRITERS = 8 };

/* For each writer, the number of its calls that have returned. Children share the memory. */
struct score {
    struct {
        _Alignas(64) atomic_long lines;
    } of[WRITERS];
};

struct score *share_score(void);
long score_of(const struct score *score, int writer);
long total_score(const struct score *score);

/* Logs the writer's next line, of a random size and by a random way in, and scores it. */
void log_next_line(struct score *score, int writer, uint64_t *seed);

/* The same, by crosslog_emergency(). Signal-safe. */
void log_next_emergency(struct score *score, int writer);

void expect_score(struct tally_builder *builder, const struct score *score);

/* A tally that expects the score, and has read log_path(). */
struct tally_builder *start_scored_tally(const struct score *score);

/* Says what is wrong with the trial, and what its child had to say. Returns false. */
bool fail_trial(const char *trial, struct child child, const char *fault);
