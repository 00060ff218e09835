/* What JSON, the spool and rotation add, each beside the same lines without it. */
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "harness/machine.h"
#include "harness/report.h"
#include "harness/scratch.h"

enum { ROTATIONS = 6 };

enum feature { PLAIN, SPOOL_TMPFS, SPOOL_DISK, ROTATION, LONG_TEXT, JSON, FEATURE_COUNT };

struct features {
    const struct row *pacing;
    const struct row *paced[FEATURE_COUNT];
    const struct row *flat_out[FEATURE_COUNT];
};

static enum feature baseline_of(enum feature feature)
{
    return feature >= LONG_TEXT ? LONG_TEXT : PLAIN;
}

static double paced_ratio(const struct features *rows, enum feature feature, enum metric metric)
{
    return row_net(rows->paced[feature], rows->pacing, metric).median /
           row_net(rows->paced[baseline_of(feature)], rows->pacing, metric).median;
}

static void report_feature(const struct features *rows, enum feature feature)
{
    const struct row *paced = rows->paced[feature];
    const struct figure flat_out = row_figure(rows->flat_out[feature], CPU_PER_LINE);
    table_row();
    cell_text("feature", "lines", paced->name);
    cell_number("bytes_per_line", "bytes", 0, row_median(paced, BYTES_PER_LINE));
    cell_number("lines_per_second", "lines/s", 0, row_median(paced, LINES_PER_SECOND));
    cell_figure("cpu_ns", "CPU ns", 1, row_net(paced, rows->pacing, CPU_PER_LINE));
    cell_number("cpu_ratio", "ratio", 2, paced_ratio(rows, feature, CPU_PER_LINE));
    cell_figure("p50_ns", "p50 ns", 1, row_net(paced, rows->pacing, LATENCY_P50));
    cell_number("p50_ratio", "ratio", 2, paced_ratio(rows, feature, LATENCY_P50));
    cell_figure("flat_out_cpu_ns", "CPU ns flat out", 1, flat_out);
    cell_number("flat_out_cpu_ratio", "ratio", 2,
                flat_out.median / row_median(rows->flat_out[baseline_of(feature)], CPU_PER_LINE));
}

static void report(const struct options *options, const struct features *rows)
{
    table_begin("features", "Features at %s lines a second, per line and less pacing",
                GROUPED(options->rate));
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (rows->paced[feature])
            report_feature(rows, feature);
    }
    table_end();

    table_begin("targets", "Targets");
    table_target("CPU of JSON, to text as long", AT_MOST, 1.5,
                 paced_ratio(rows, JSON, CPU_PER_LINE));
    table_target("CPU with a spool on tmpfs, to none", AT_MOST, 1.15,
                 paced_ratio(rows, SPOOL_TMPFS, CPU_PER_LINE));
    table_target("call p50 with a spool on tmpfs, to none", AT_MOST, 1.15,
                 paced_ratio(rows, SPOOL_TMPFS, LATENCY_P50));
    table_target("rate with rotation, to the rate asked for", AT_LEAST, 0.99,
                 row_median(rows->paced[ROTATION], LINES_PER_SECOND) / options->rate);
    table_end();
    report_note("JSON is set against the text as long as it, and the rest against the first row. "
                "The rotating log was read back from %.0f files, and held every line in order.",
                row_median(rows->paced[ROTATION], FILES_WRITTEN));
}

/* Changes the job to use the feature, and names it. */
static void apply(enum feature feature, struct job *job, const struct options *options, char *name,
                  size_t size)
{
    const double bytes = options->rate * options->seconds * (double)job->line_size;
    char setting[32];
    switch (feature) {
    case SPOOL_TMPFS:
        job->spool = SPOOL_ON_TMPFS;
        print_to(name, size, "with a spool in " TMPFS_DIRECTORY);
        break;
    case SPOOL_DISK:
        job->spool = SPOOL_ON_DISK;
        print_to(name, size, "with a spool on %s", file_system_of(options->directory));
        break;
    case ROTATION:
        print_to(setting, sizeof setting, "rotate=%.0fK", MAX(bytes / ROTATIONS / KB, 256));
        job_add_setting(job, setting);
        print_to(name, size, "with %s", setting);
        break;
    case LONG_TEXT:
        job_set_json_size(job);
        print_to(name, size, "text as long as the JSON");
        break;
    case JSON:
        job->workload = WORKLOAD_JSON;
        job->line_size = 0;
        print_to(name, size, "JSON with five fields");
        break;
    default:
        print_to(name, size, "text, with no spool");
    }
}

static const struct row *add(struct rows *rows, enum feature feature, enum measure measure)
{
    struct job plain = job_from(rows->options, measure);
    if (feature != SPOOL_TMPFS && feature != SPOOL_DISK)
        job_add_setting(&plain, "spool=none");
    struct row *row = rows_add(rows, &plain, "%s", "");
    apply(feature, &row->job, rows->options, row->name, sizeof row->name);
    row->logger = &crosslog_logger;
    return row;
}

static void run(const struct options *options)
{
    const bool have_tmpfs =
        access(TMPFS_DIRECTORY, W_OK) == 0 && strcmp(file_system_of(TMPFS_DIRECTORY), "tmpfs") == 0;
    if (!have_tmpfs)
        report_note("No spool was put on tmpfs: " TMPFS_DIRECTORY " is not one, or not writable.");

    struct rows rows = {.options = options};
    struct features features = {.pacing = rows_add_pacing(&rows, job_from(options, MEASURE_PACED))};
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (feature == SPOOL_TMPFS && !have_tmpfs)
            continue;
        features.paced[feature] = add(&rows, feature, MEASURE_PACED);
        features.flat_out[feature] = add(&rows, feature, MEASURE_FLAT_OUT);
    }
    rows_run(&rows);
    report(options, &features);
    rows_free(&rows);
}

const struct command features_command = {
    .name = "features",
    .summary = "what JSON, the spool and rotation add to a line",
    .defaults =
        (const struct option_default[]){
            {"rate", "500000"},
            {"seconds", "0.6"},
            {"lines", "2M"},
            {"line-size", "100"},
            {"settings", NULL},
            {"repeats", "5"},
            {NULL, NULL},
        },
    .run = run,
};
