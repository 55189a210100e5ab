/* sparsight detect */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine.h"
#include "feed.h"
#include "paths.h"
#include "plot/plot.h"
#include "profile.h"
#include "progress.h"
#include "sensor.h"

typedef struct {
    const arguments *args;
    sensor sensor;
    double min_score;
    int format;
    sps_inputs inputs;
    engine engine;
    sps_results *results;
    plot plot;
    profile profile;
    progress progress;
    bool cannot_go_on;
    /* What the frames of the current input share. */
    size_t input;
    sps_camera camera;
    sps_intensity_range intensity;
} detection;

static sps_status dump_stage(void *context, const char *name, const sps_tensor *output, sps_error *err) {
    const detection *job = context;
    path_buffer path;
    snprintf(path.text, sizeof path.text, "%s/%s.npy", job->args->values[OPT_DUMP], name);
    return sps_write_npy(path.text, output, err);
}

static sps_status find_boxes(detection *job, sps_result *result, sps_error *err) {
    const sps_detect_options options = {
        .mounting = job->sensor.is_mounted ? &job->sensor.mounting : NULL,
        .camera = result->camera,
        .min_score = job->args->values[OPT_SCORE] ? &job->min_score : NULL,
        .observer = job->args->values[OPT_DUMP] ? dump_stage : NULL,
        .observer_context = job,
    };
    const sps_cloud cloud = sensor_cloud(&job->sensor, result->frame, job->intensity);
    sps_error cause;
    if (sps_detect(job->engine.runner, &cloud, &options, &result->found, &cause) != SPS_OK)
        return invalid(err, "%s: %s", result->source, cause.message);
    if (result->found.intensity_clamped > 0 && !job->args->values[OPT_INTENSITY_RANGE])
        return invalid(
            err,
            "%s: frame %lld leaves the intensity range 0-%g that earlier frames showed; give it with --intensity-range",
            result->source, (long long)result->frame->index, job->intensity.max);
    if (result->found.intensity.max > 0)
        job->intensity = result->found.intensity;
    if (job->args->values[OPT_PROFILE] && !profile_add(&job->profile, job->engine.runner))
        return invalid(err, "out of memory");
    return SPS_OK;
}

static sps_status enter_input(detection *job, size_t input, sps_error *err) {
    if (job->input == input)
        return SPS_OK;
    job->input = input;
    job->intensity = (sps_intensity_range){0};
    return job->sensor.calibration ? read_camera(&job->sensor, job->inputs.items[input].path, &job->camera, err)
                                   : SPS_OK;
}

static sps_status process(detection *job, feed *source, const feed_item *item, sps_error *err) {
    sps_result result = {job->inputs.items[item->input].path, item->frame,
                         job->sensor.calibration ? &job->camera : NULL};
    if (enter_input(job, item->input, err) != SPS_OK || find_boxes(job, &result, err) != SPS_OK) {
        feed_skip(source, item->input); /* its other frames would fail alike */
        return SPS_INVALID;
    }
    if (!job->args->values[OPT_OUT] && isatty(STDOUT_FILENO))
        progress_clear(&job->progress);
    const sps_status status = sps_results_write(job->results, &result, err);
    job->cannot_go_on = status != SPS_OK && status != SPS_INVALID;
    if (status != SPS_OK)
        return status;
    progress_advance(&job->progress, item->progress);
    if (job->args->values[OPT_DUMP])
        feed_skip(source, item->input);
    return plot_frame(&job->plot, &result, item->progress, err);
}

static int process_all(detection *job) {
    sps_read_options options = read_options(job->args);
    /* A second team of threads would take cores from the network's, unless that has nothing to do yet. */
    options.threads = job->inputs.count == 1 ? job->engine.threads : 1;
    feed source;
    sps_error err;
    if (feed_start(&source, &job->inputs, options, &err) != SPS_OK)
        return failure(&err);
    int status = EXIT_SUCCESS;
    job->progress = progress_start();
    for (feed_item item; !job->cannot_go_on && !was_interrupted() && feed_next(&source, &item);
         sps_frame_free(item.frame)) {
        if (!item.frame || process(job, &source, &item, &item.err) != SPS_OK) {
            progress_clear(&job->progress);
            status = failure(&item.err);
        }
    }
    progress_clear(&job->progress);
    feed_stop(&source);
    profile_finish(&job->profile, job->engine.plan);
    return status;
}

static int detect_all(detection *job) {
    const char *out = job->args->values[OPT_OUT], *dump = job->args->values[OPT_DUMP];
    sps_error err;
    int status = EXIT_SUCCESS;
    if ((dump && make_folder(dump, &err) != SPS_OK) || (out && make_parents(out, &err) != SPS_OK) ||
        plot_open(&job->plot, job->engine.plan, job->inputs.count, &err) != SPS_OK ||
        sps_results_open((sps_result_format)job->format, out, STDOUT_FILENO, &job->results, &err) != SPS_OK)
        status = failure(&err);
    else
        status = process_all(job);
    /* A run in which nothing worked must not replace an earlier one's results. */
    const bool finished =
        !job->cannot_go_on && !was_interrupted() && (status == EXIT_SUCCESS || job->progress.frames > 0);
    int others = 0;
    if (sps_results_close(job->results, finished, &others, &err) != SPS_OK)
        status = failure(&err);
    if (others > 0)
        fprintf(stderr, "sparsight: %s also holds %d .txt files that are not from this run\n", out, others);
    if (plot_close(&job->plot, finished, &err) != SPS_OK)
        status = failure(&err);
    return status;
}

static bool parse_format(const arguments *args, int *format) {
    const char *out = args->values[OPT_OUT];
    if (out)
        *format = ends_with(out, ".jsonl") || ends_with(out, ".json") ? SPS_RESULTS_JSONL
                  : ends_with(out, ".csv")                            ? SPS_RESULTS_CSV
                                                                      : SPS_RESULTS_TABLE;
    if (!choice_option(args, OPT_FORMAT, args->command->formats, format))
        return false;
    if (*format >= SPS_RESULTS_KITTI && !out)
        return bad_value(args, OPT_FORMAT, "--out DIR with it, since it writes one file for each scan");
    if (*format == SPS_RESULTS_KITTI && !args->values[OPT_CALIB])
        return bad_value(args, OPT_FORMAT, "--calib with it; without a camera, use --format lidar");
    return true;
}

static int check_and_detect(detection *job) {
    const arguments *args = job->args;
    if (args->values[OPT_DUMP] && job->inputs.count > 1)
        return usage_error(args, "--dump takes one scan, but %zu are given", job->inputs.count);
    const char *out = args->values[OPT_OUT];
    if (out && args->values[OPT_PLOT] && strcmp(out, args->values[OPT_PLOT]) == 0)
        return usage_error(args, "--out and --plot are the same file");
    if (overwrites_input(args, &job->inputs, out))
        return EXIT_USAGE;
    if (out && sps_is_point_file(out) && !ends_with(out, ".csv") && !ends_with(out, ".txt"))
        return usage_error(args, "%s holds points, and would be overwritten", out);
    const int status = open_engine(args, &job->engine);
    return status == EXIT_SUCCESS ? detect_all(job) : status;
}

static int run(const arguments *args) {
    detection job = {.args = args, .input = SIZE_MAX};
    if (!parse_sensor(args, &job.sensor) || !number_option(args, OPT_SCORE, 0, 1, &job.min_score) ||
        !parse_format(args, &job.format) || !parse_plot(args, &job.plot))
        return EXIT_USAGE;
    if (args->input_count == 0)
        return usage_error(args, "no scan is given");
    const int listed = list_inputs(args->inputs, args->input_count, &job.inputs);
    const int status = job.inputs.count > 0 ? check_and_detect(&job) : listed;
    close_engine(&job.engine);
    sps_inputs_free(&job.inputs);
    honour_interrupt();
    return status == EXIT_SUCCESS ? listed : status;
}

const command DETECT_COMMAND = {
    .name = "detect",
    .usage = "--model FILE [--config FILE] [OPTION]... SCAN|RECORDING|FOLDER...",
    .summary = "Find objects in LiDAR scans and recordings.",
    .example = "--model kitti.safetensors --out boxes.jsonl --plot drive.html drive.mcap",
    .formats = "table|jsonl|csv|kitti|lidar",
    .options = {MODEL_OPTIONS, RUN_OPTIONS, READ_OPTIONS, SENSOR_OPTIONS, OPT_SCORE, OPT_FORMAT, OPT_OUT, OPT_PLOT,
                OPT_LABELS, OPT_PROFILE, OPT_DUMP},
    .run = run,
};
