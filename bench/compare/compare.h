/* The rows of a comparison. Those that were filtered out, or whose peer is missing, are NULL. */
#pragma once

#include "harness/rows.h"

enum entrant { CROSSLOG, FPRINTF, SPDLOG, SPDLOG_ASYNC, GLOG, QUILL, ENTRANT_COUNT };

enum { WORKLOAD_COUNT = WORKLOAD_INPUT };

/* One workload at one number of threads. */
struct heat {
    const struct row *pacing;
    const struct row *paced[ENTRANT_COUNT];
    const struct row *flat_out[ENTRANT_COUNT];

    /* For the request line from one thread. */
    const struct row *call_floor;
    const struct row *cpu_floor;
    const struct row *write_floor;
};

/* The ways to call with cold caches, all from one thread. */
enum chill { COLD, COLDER, COLD_MIX, CHILL_COUNT };

struct cold_heat {
    const struct row *empty;
    const struct row *calls[ENTRANT_COUNT];
    const struct row *call_floor;
};

struct comparison {
    const struct options *options;
    struct heat heats[WORKLOAD_COUNT][MAX_THREAD_COUNTS + 1];
    struct cold_heat cold[CHILL_COUNT];
    const struct row *disabled[ENTRANT_COUNT];
    const struct row *idle[ENTRANT_COUNT];
    const struct row *memory[ENTRANT_COUNT];
    struct {
        const struct row *empty_loop;
        const struct row *counter;
        const struct row *clock;
        const struct row *writing;
    } floors;
};

extern const char *const entrant_names[ENTRANT_COUNT];

/* In the lists of heats. If --threads has no 1, it is an unused place, whose rows are all NULL. */
static inline size_t place_of_one_thread(const struct options *options)
{
    size_t place = 0;
    while (place < options->threads.length && options->threads.counts[place] != 1)
        place++;
    return place;
}

void report_comparison(const struct comparison *comparison);
void report_ratios(const struct comparison *comparison);
