/* sparsight bench */
#include <stdlib.h>

#include "engine.h"
#include "profile.h"

enum { STREETS = 5, MOST_RUNS = 1000000 };

typedef struct {
    const arguments *args;
    engine engine;
    profile profile;
    sps_simulation *scans[STREETS];
    double *times;
    int runs;
    double points, boxes; /* of the mean scan */
} benchmark;

static int by_rising_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first round of the streets only warms the runner. */
static sps_status time_runs(benchmark *job, sps_error *err) {
    for (int i = -STREETS; i < job->runs; i++) {
        const sps_cloud cloud = newest_sweep(job->scans[(i + STREETS) % STREETS]);
        sps_detections found;
        if (sps_detect(job->engine.runner, &cloud, NULL, &found, err) != SPS_OK)
            return SPS_INVALID;
        if (i < 0)
            continue;
        job->times[i] = found.ms;
        job->points += (double)found.points / job->runs;
        job->boxes += (double)found.count / job->runs;
        if (job->args->values[OPT_PROFILE] && !profile_add(&job->profile, job->engine.runner))
            return invalid(err, "out of memory");
    }
    qsort(job->times, (size_t)job->runs, sizeof *job->times, by_rising_value);
    return SPS_OK;
}

static int measure(benchmark *job, sps_simulation_options options, bool as_json) {
    sps_error err;
    job->times = calloc((size_t)job->runs, sizeof *job->times);
    sps_status status = job->times ? SPS_OK : invalid(&err, "out of memory");
    for (options.seed = 0; options.seed < STREETS && status == SPS_OK; options.seed++)
        status = sps_simulate(&options, &job->scans[options.seed], &err);
    if (status == SPS_OK)
        status = time_runs(job, &err);
    profile_finish(&job->profile, job->engine.plan);
    if (status != SPS_OK || !job->times)
        return failure(&err);
    printf(as_json ? "{\"runs\": %d, \"points\": %.0f, \"boxes\": %.1f, \"isa\": \"%s\", \"median_ms\": %.3f, "
                     "\"p99_ms\": %.3f, \"slowest_ms\": %.3f}\n"
                   : "%d simulated sweeps with %.0f points and %.1f boxes on average, %s kernels\n"
                     "From points to boxes: median %.2f ms, 99th percentile %.2f ms, slowest %.2f ms\n",
           job->runs, job->points, job->boxes, sps_plan_isa(job->engine.plan), job->times[job->runs / 2],
           job->times[job->runs * 99 / 100], job->times[job->runs - 1]);
    return EXIT_SUCCESS;
}

static int run(const arguments *args) {
    benchmark job = {args, .runs = 50};
    sps_simulation_options options = {0};
    int format = 0;
    if (!count_option(args, OPT_RUNS, 1, MOST_RUNS, &job.runs) ||
        !count_option(args, OPT_BEAMS, 1, SPS_MAX_BEAMS, &options.beams) ||
        !choice_option(args, OPT_FORMAT, args->command->formats, &format))
        return EXIT_USAGE;
    if (args->input_count > 0)
        return usage_error(args, "takes no scans; `sparsight detect --profile` times those");
    int status = open_engine(args, SPS_TASK_DETECT, NULL, &job.engine);
    if (status == EXIT_SUCCESS)
        status = measure(&job, options, format == 1);
    for (int i = 0; i < STREETS; i++)
        sps_simulation_free(job.scans[i]);
    free(job.times);
    close_engine(&job.engine);
    return status;
}

const command BENCH_COMMAND = {
    .name = "bench",
    .usage = "[--model FILE [--config FILE] [--preset NAME]] [OPTION]...",
    .summary = "Time a detector on this machine, with simulated scans.",
    .example = "--threads 4 --precision bf16",
    .formats = "table|json",
    .options = {MODEL_OPTIONS, RUN_OPTIONS, OPT_RUNS, OPT_BEAMS, OPT_FORMAT, OPT_PROFILE},
    .run = run,
};
