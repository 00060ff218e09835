#include <math.h>

#include "compare/compare.h"
#include "harness/clock.h"
#include "harness/report.h"

static double ratio(const struct row *row, const struct row *other, const struct row *pacing,
                    enum metric metric)
{
    if (!pacing)
        return row_median(row, metric) / row_median(other, metric);
    return row_net(row, pacing, metric).median / row_net(other, pacing, metric).median;
}

/* The peer with the least of `metric`, or NULL. */
static const struct row *best_peer(const struct row *const rows[ENTRANT_COUNT], enum metric metric)
{
    const struct row *best = NULL;
    for (enum entrant peer = CROSSLOG + 1; peer < ENTRANT_COUNT; peer++) {
        if (rows[peer] && (!best || row_median(rows[peer], metric) < row_median(best, metric)))
            best = rows[peer];
    }
    return best;
}

static double throughput_to_best(const struct heat *heat)
{
    return ratio(heat->flat_out[CROSSLOG], best_peer(heat->flat_out, TIME_PER_LINE), NULL,
                 LINES_PER_SECOND);
}

static double paced_to_best(const struct heat *heat, enum metric metric)
{
    return ratio(heat->paced[CROSSLOG], best_peer(heat->paced, metric), heat->pacing, metric);
}

/* The rows that fill one line of a table. A logger's first two are the same. Any may be NULL. */
struct sources {
    const struct row *cpu;
    const struct row *latency;
    const struct row *flat_out;
};

static void report_entrant(const char *name, struct sources from, const struct row *pacing,
                           double rate)
{
    const struct row *paced = from.cpu ? from.cpu : from.latency;
    const struct row *either = paced ? paced : from.flat_out;
    if (!either)
        return;
    table_row();
    cell_number("threads", "threads", 0, either->job.threads);
    cell_text("logger", "logger", name);
    cell_number("bytes_per_line", NULL, 0, row_median(either, BYTES_PER_LINE));
    cell_number("paced_lines_per_second", "paced lines/s", 0, row_median(paced, LINES_PER_SECOND));
    cell_figure("net_cpu_percent", "net CPU %", 1,
                figure_times(row_net(from.cpu, pacing, CPU_PER_LINE), 100 * rate / SECOND));
    cells_of_latency(from.latency, pacing);
    cell_figure("million_lines_per_second", "flat out, M lines/s", 2,
                figure_times(row_figure(from.flat_out, LINES_PER_SECOND), 1e-6));
}

static void report_heat(const struct heat *heat, double rate)
{
    const struct row *pacing = heat->pacing;
    for (enum entrant i = 0; i < ENTRANT_COUNT; i++) {
        const struct sources from = {heat->paced[i], heat->paced[i], heat->flat_out[i]};
        report_entrant(entrant_names[i], from, pacing, rate);
    }
    report_entrant("call floor", (struct sources){.latency = heat->call_floor}, pacing, rate);
    report_entrant("CPU floor", (struct sources){.cpu = heat->cpu_floor}, pacing, rate);
    report_entrant("write floor", (struct sources){.flat_out = heat->write_floor}, pacing, rate);
}

static void report_workloads(const struct comparison *comparison)
{
    static const char *const titles[] = {
        "The request line",  "A constant message",    "Three integers",
        "A 200-byte string", "JSON with five fields", "50 call sites in a random order"};
    const struct options *options = comparison->options;
    for (size_t workload = 0; workload < WORKLOAD_COUNT; workload++) {
        table_begin(workload_names[workload], "%s, at %s lines a second and flat out",
                    titles[workload], GROUPED(options->rate));
        for (size_t i = 0; i < options->threads.length; i++)
            report_heat(&comparison->heats[workload][i], options->rate);
        table_end();
    }
}

static void report_cold_row(const char *caches, const char *name, const struct row *row,
                            const struct row *empty)
{
    if (!row)
        return;
    table_row();
    cell_text("caches", "caches", caches);
    cell_text("workload", "workload", workload_names[row->job.workload]);
    cell_text("logger", "logger", name);
    cell_number("bytes_per_line", NULL, 0, row_median(row, BYTES_PER_LINE));
    cell_number("calls_per_second", "calls/s", 0, row_median(row, LINES_PER_SECOND));
    cell_figure("p50_ns", "p50 ns", 0, row_net(row, empty, LATENCY_P50));
    cell_number("p99_ns", "p99 ns", 0, row_pooled_net(row, empty, 0.99));
    cell_number("empty_call_ns", NULL, 0, row_median(empty, LATENCY_P50));
}

static void report_cold(const struct comparison *comparison)
{
    table_begin("cold", "One call after writing 2 MB (cold) or 16 MB (colder), from one thread");
    for (enum chill chill = 0; chill < CHILL_COUNT; chill++) {
        const struct cold_heat *heat = &comparison->cold[chill];
        const char *caches = chill == COLDER ? "colder" : "cold";
        for (enum entrant entrant = 0; entrant < ENTRANT_COUNT; entrant++)
            report_cold_row(caches, entrant_names[entrant], heat->calls[entrant], heat->empty);
        report_cold_row(caches, "call floor", heat->call_floor, heat->empty);
    }
    table_end();
}

static void report_at_rest(const struct comparison *comparison)
{
    table_begin("rest", "At rest");
    for (enum entrant i = 0; i < ENTRANT_COUNT; i++) {
        if (!comparison->disabled[i] && !comparison->idle[i])
            continue;
        table_row();
        cell_text("logger", "logger", entrant_names[i]);
        cell_figure("disabled_ns", "disabled call, ns", 2,
                    row_figure(comparison->disabled[i], TIME_PER_LINE));
        cell_number("kb_per_thread", "KB per thread", 1,
                    row_median(comparison->memory[i], MEMORY_PER_THREAD));
        cell_number("wakeups_per_second", "idle wake-ups/s", 0,
                    row_median(comparison->idle[i], WAKEUPS_PER_SECOND));
        cell_number("idle_cpu_percent", "idle CPU %", 1,
                    row_median(comparison->idle[i], CPU_TOTAL));
    }
    table_end();
}

static void report_floor(const char *name, int decimals, struct figure figure)
{
    table_row();
    cell_text("floor", "floor", name);
    cell_figure("ns", "ns", decimals, figure);
}

static void report_floors(const struct comparison *comparison)
{
    const struct row *empty_loop = comparison->floors.empty_loop;
    const struct row *writing = comparison->floors.writing;
    if (!writing)
        return;
    table_begin("floors", "Floors, which no logger can go under");
    report_floor("reading the cycle counter", 1,
                 row_net(comparison->floors.counter, empty_loop, TIME_PER_LINE));
    report_floor("clock_gettime", 1, row_net(comparison->floors.clock, empty_loop, TIME_PER_LINE));
    report_floor(
        "a byte to the file, in writes of 256 KB", 3,
        figure_times(row_figure(writing, TIME_PER_LINE), 1 / (double)writing->job.line_size));
    table_end();
}

static void report_margins(const struct comparison *comparison)
{
    const struct thread_counts *threads = &comparison->options->threads;
    table_begin("margins", "crosslog as a multiple of the best peer in each measure");
    for (size_t workload = 0; workload < WORKLOAD_COUNT; workload++) {
        for (size_t i = 0; i < threads->length; i++) {
            const struct heat *heat = &comparison->heats[workload][i];
            const double throughput = throughput_to_best(heat);
            const double cpu = paced_to_best(heat, CPU_PER_LINE);
            if (isnan(throughput) && isnan(cpu))
                continue;
            table_row();
            cell_text("workload", "workload", workload_names[workload]);
            cell_number("threads", "threads", 0, threads->counts[i]);
            cell_number("throughput", "throughput", 2, throughput);
            cell_number("cpu", "CPU", 2, cpu);
            cell_number("p50", "p50", 2, paced_to_best(heat, LATENCY_P50));
            cell_number("p99", "p99", 2, paced_to_best(heat, LATENCY_P99));
            cell_number("p999", "p99.9", 2, paced_to_best(heat, LATENCY_P999));
        }
    }
    table_end();
}

void report_comparison(const struct comparison *comparison)
{
    report_workloads(comparison);
    report_cold(comparison);
    report_at_rest(comparison);
    report_floors(comparison);
    report_margins(comparison);
    report_ratios(comparison);
    report_note(
        "Net CPU is the whole process's, less pacing, as a share of one core. For a logger "
        "that fell behind, it is scaled up to the full rate. Each logger's file was read back, and "
        "held every line, byte for byte.");
}
