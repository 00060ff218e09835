#include "stress/trial.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct score *share_score(void)
{
    struct score *const score =
        mmap(NULL, sizeof *score, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(score != MAP_FAILED);
    return score;
}

/* Relaxed, so that it gives ThreadSanitizer no order that would hide a race. */
long score_of(const struct score *score, int writer)
{
    return atomic_load_explicit(&score->of[writer].lines, memory_order_relaxed);
}

/* Release, so that the score never runs ahead of the line. */
static void add_to_score(struct score *score, int writer)
{
    atomic_store_explicit(&score->of[writer].lines, score_of(score, writer) + 1,
                          memory_order_release);
}

long total_score(const struct score *score)
{
    long total = 0;
    for (int writer = 0; writer < WRITERS; writer++)
        total += score_of(score, writer);
    return total;
}

void log_next_line(struct score *score, int writer, uint64_t *seed)
{
    static struct crosslog_logger net = CROSSLOG_LOGGER("net.tls");
    const long n = score_of(score, writer);
    const size_t size = random_below(seed, 100);
    const size_t large = 3000 + random_below(seed, 12000);
    switch (random_below(seed, 64)) {
    case 0:
        CROSSLOG_INFO(NUMBERED(writer, n, large));
        break;
    case 1:
        CROSSLOG_ERROR(NUMBERED(writer, n, size));
        break;
    case 2:
    case 3:
        crosslog_printf(CROSSLOG_LEVEL_WARN, NUMBERED(writer, n, size));
        break;
    case 4:
    case 5:
        CROSSLOG_LOG_WITH(&net, INFO, (crosslog_int("n", n)), NUMBERED(writer, n, size));
        break;
    case 6:
        crosslog_push(crosslog_str("request", padding(size)));
        CROSSLOG_LOG(&net, INFO, NUMBERED(writer, n, size));
        crosslog_pop();
        break;
    default:
        CROSSLOG_INFO(NUMBERED(writer, n, size));
    }
    add_to_score(score, writer);
}

void log_next_emergency(struct score *score, int writer)
{
    crosslog_emergency(CROSSLOG_LEVEL_WARN, NUMBERED(writer, score_of(score, writer), 20));
    add_to_score(score, writer);
}

void expect_score(struct tally_builder *builder, const struct score *score)
{
    for (int writer = 0; writer < WRITERS; writer++)
        tally_expect(builder, writer, score_of(score, writer));
}

struct tally_builder *start_scored_tally(const struct score *score)
{
    struct tally_builder *const builder = start_tally(WRITERS);
    expect_score(builder, score);
    tally_add_file(builder, log_path());
    return builder;
}

bool fail_trial(const char *trial, struct child child, const char *fault)
{
    const struct lines lines = split_lines(child.err);
    for (size_t i = 0; i < lines.count; i++) {
        if (!strstr(lines.at[i], "numbered "))
            fprintf(stderr, "%s\n", lines.at[i]);
    }
    fprintf(stderr, "FAILED: %s: %s (%s)\n", trial, fault, describe_end(child));
    return false;
}
