/* sparsight detect */
#include <stdlib.h>
#include <string.h>

#include "history.h"
#include "plot/plot.h"

typedef struct {
    batch batch;
    double min_score;
    history past;
    plot plot;
    sps_camera camera; /* of the current input */
} detection;

static int begin(batch *job) {
    sps_error err;
    const int status = history_open(&((detection *)job)->past, job);
    if (status != EXIT_SUCCESS)
        return status;
    return plot_open(&((detection *)job)->plot, job->engine.plan, job->inputs.count, &err) == SPS_OK ? EXIT_SUCCESS
                                                                                                     : failure(&err);
}

static sps_status enter(batch *job, const char *path, sps_error *err) {
    return job->sensor.calibration ? read_camera(&job->sensor, path, &((detection *)job)->camera, err) : SPS_OK;
}

static sps_status find_boxes(batch *job, const sps_cloud *cloud, sps_result *result, sps_error *err) {
    detection *own = (detection *)job;
    sps_cloud joined = *cloud;
    if (history_add(&own->past, job, result->frame, &joined, err) != SPS_OK)
        return SPS_INVALID;
    result->camera = job->sensor.calibration ? &own->camera : NULL;
    const sps_detect_options options = {
        .mounting = job->sensor.is_mounted ? &job->sensor.mounting : NULL,
        .camera = result->camera,
        .min_score = job->args->values[OPT_SCORE] ? &own->min_score : NULL,
        .observer = stage_dumper(job),
        .observer_context = job,
        .sensor_height = job->args->values[OPT_SENSOR_HEIGHT] ? &job->sensor.height : NULL,
    };
    return sps_detect(job->engine.runner, &joined, &options, &result->found, err);
}

static sps_status show(batch *job, const sps_result *result, double done, sps_error *err) {
    return plot_frame(&((detection *)job)->plot, result, done, err);
}

static bool parse_format(batch *job) {
    if (!parse_result_format(job))
        return false;
    if (job->format >= SPS_RESULTS_KITTI && !job->out)
        return bad_value(job->args, OPT_FORMAT, "--out DIR with it, since it writes one file for each scan");
    if (job->format == SPS_RESULTS_KITTI && !job->args->values[OPT_CALIB])
        return bad_value(job->args, OPT_FORMAT, "--calib with it; without a camera, use --format lidar");
    return true;
}

int run_detection(const arguments *args, const sps_model *to_calibrate) {
    detection job = {{args, SPS_TASK_DETECT, .out = args->values[OPT_OUT], .to_calibrate = to_calibrate, .begin = begin,
                      .infer = find_boxes, .enter = enter, .show = show}};
    if (!parse_sensor(args, &job.batch.sensor) || !number_option(args, OPT_SCORE, 0, 1, &job.min_score) ||
        !count_option(args, OPT_SWEEPS, 1, SPS_MAX_SWEEPS, &job.past.count) || !parse_format(&job.batch) ||
        !parse_plot(args, &job.plot))
        return EXIT_USAGE;
    if (job.batch.out && job.plot.path && strcmp(job.batch.out, job.plot.path) == 0)
        return usage_error(args, "--out and --plot are the same file");
    int status = run_batch(&job.batch);
    sps_error err;
    if (plot_close(&job.plot, job.batch.has_finished, &err) != SPS_OK)
        status = failure(&err);
    history_close(&job.past);
    finish_batch(&job.batch);
    return status;
}

static int run(const arguments *args) {
    return run_detection(args, NULL);
}

const command DETECT_COMMAND = {
    .name = "detect",
    .usage = "[--model FILE [--config FILE] [--preset NAME]] [OPTION]... SCAN|RECORDING|FOLDER...",
    .summary = "Find objects in LiDAR scans and recordings, with the built-in detector or yours.",
    .example = "--out boxes.jsonl --plot drive.html drive.mcap",
    .formats = "table|jsonl|csv|kitti|lidar",
    .options = {MODEL_OPTIONS, RUN_OPTIONS, READ_OPTIONS, SENSOR_OPTIONS, OPT_POSES, OPT_SWEEPS, OPT_SCORE, OPT_FORMAT,
                OPT_OUT, OPT_PLOT, OPT_LABELS, OPT_PROFILE, OPT_DUMP},
    .run = run,
};
