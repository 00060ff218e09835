/* crosslog from one thread, as a multiple of the floors and of quill, whose calls are quickest. */
#include <math.h>

#include "compare/compare.h"
#include "harness/report.h"

/* It is left out unless both figures were measured. */
static void report_ratio(const char *measure, double ours, const char *against, double theirs)
{
    if (isnan(ours) || isnan(theirs))
        return;
    table_row();
    cell_text("measure", "measure", measure);
    cell_number("crosslog", "crosslog", 1, ours);
    cell_text("against", "against", against);
    cell_number("other", "its figure", 1, theirs);
    cell_number("ratio", "ratio", 2, ours / theirs);
}

static void report_to_quill(const char *measure, const struct row *const rows[ENTRANT_COUNT],
                            const struct row *empty, enum metric metric)
{
    report_ratio(measure, row_net(rows[CROSSLOG], empty, metric).median, "quill",
                 row_net(rows[QUILL], empty, metric).median);
}

static void report_hot(const struct heat *heat)
{
    report_ratio("flat out, M lines/s",
                 row_median(heat->flat_out[CROSSLOG], LINES_PER_SECOND) * 1e-6, "the write floor",
                 row_median(heat->write_floor, LINES_PER_SECOND) * 1e-6);
    report_ratio("CPU per line, ns",
                 row_net(heat->paced[CROSSLOG], heat->pacing, CPU_PER_LINE).median, "the CPU floor",
                 row_net(heat->cpu_floor, heat->pacing, CPU_PER_LINE).median);
    report_to_quill("hot p50, ns", heat->paced, heat->pacing, LATENCY_P50);
    report_to_quill("hot p99, ns", heat->paced, heat->pacing, LATENCY_P99);
    report_to_quill("hot p99.9, ns", heat->paced, heat->pacing, LATENCY_P999);
}

void report_ratios(const struct comparison *comparison)
{
    static const char *const cold_measures[CHILL_COUNT] = {
        [COLD] = "cold p50, ns",
        [COLDER] = "colder p50, ns",
        [COLD_MIX] = "cold p50 with 50 sites, ns",
    };
    table_begin("ratios", "crosslog beside the floors and quill, from one thread");
    report_hot(&comparison->heats[WORKLOAD_REQUEST][place_of_one_thread(comparison->options)]);
    for (enum chill chill = 0; chill < CHILL_COUNT; chill++) {
        const struct cold_heat *heat = &comparison->cold[chill];
        report_to_quill(cold_measures[chill], heat->calls, heat->empty, LATENCY_P50);
    }
    table_end();
}
