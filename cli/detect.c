/* sparsight detect */
#include <stdlib.h>

#include "engine.h"
#include "paths.h"
#include "profile.h"
#include "sensor.h"

typedef struct {
    const arguments *args;
    sensor sensor;
    double min_score;
    int format;
    engine engine;
    profile profile;
    bool output_failed;
} detection;

static sps_status dump_stage(void *context, const char *name, const sps_tensor *output, sps_error *err) {
    const detection *job = context;
    path_buffer path;
    snprintf(path.text, sizeof path.text, "%s/%s.npy", job->args->values[OPT_DUMP], name);
    return sps_write_npy(path.text, output, err);
}

static int detect_frame(detection *job, const char *source, const sps_frame *frame, const sps_camera *camera) {
    const sps_detect_options options = {
        .mounting = job->sensor.is_mounted ? &job->sensor.mounting : NULL,
        .camera = camera,
        .min_score = job->args->values[OPT_SCORE] ? &job->min_score : NULL,
        .observer = job->args->values[OPT_DUMP] ? dump_stage : NULL,
        .observer_context = job,
    };
    sps_cloud cloud = frame->cloud;
    cloud.intensity = job->sensor.intensity;
    sps_detections found;
    sps_error err;
    if (sps_detect(job->engine.runner, &cloud, &options, &found, &err) != SPS_OK) {
        fprintf(stderr, "sparsight: %s: %s\n", source, err.message);
        return EXIT_FAILURE;
    }
    if (job->args->values[OPT_PROFILE] && !profile_add(&job->profile, job->engine.runner))
        return failure(&(sps_error){"out of memory"});
    job->output_failed = sps_write_detections(stdout, (sps_result_format)job->format, source, &found, &err) != SPS_OK;
    return job->output_failed ? failure(&err) : EXIT_SUCCESS;
}

static int detect_file(detection *job, const char *path) {
    sps_error err;
    sps_camera camera;
    sps_reader *reader = NULL;
    if ((job->sensor.calibration && read_camera(&job->sensor, path, &camera, &err) != SPS_OK) ||
        sps_reader_open(path, &reader, &err) != SPS_OK)
        return failure(&err);
    int status = EXIT_SUCCESS;
    for (const sps_frame *frame = NULL; status == EXIT_SUCCESS;) {
        if (sps_reader_next(reader, &frame, &err) != SPS_OK)
            status = failure(&err);
        else if (frame)
            status = detect_frame(job, path, frame, job->sensor.calibration ? &camera : NULL);
        else
            break;
    }
    sps_reader_close(reader);
    return status;
}

static int detect_all(detection *job) {
    sps_error err;
    if (job->args->values[OPT_DUMP] && make_folder(job->args->values[OPT_DUMP], &err) != SPS_OK)
        return failure(&err);
    int status = EXIT_SUCCESS;
    for (int i = 0; i < job->args->input_count && !job->output_failed; i++)
        status |= detect_file(job, job->args->inputs[i]);
    profile_finish(&job->profile, job->engine.plan);
    return status;
}

static int run(const arguments *args) {
    detection job = {.args = args};
    if (!parse_sensor(args, &job.sensor) || !number_option(args, OPT_SCORE, 0, 1, &job.min_score) ||
        !choice_option(args, OPT_FORMAT, args->command->formats, &job.format))
        return EXIT_USAGE;
    if (args->input_count == 0)
        return usage_error(args, "no scan is given");
    if (args->values[OPT_DUMP] && args->input_count > 1)
        return usage_error(args, "--dump takes one scan, but %d are given", args->input_count);
    int status = open_engine(args, &job.engine);
    if (status == EXIT_SUCCESS)
        status = detect_all(&job);
    close_engine(&job.engine);
    return status;
}

const command DETECT_COMMAND = {
    .name = "detect",
    .usage = "--model FILE [--config FILE] [OPTION]... SCAN...",
    .summary = "Find objects in LiDAR scans.",
    .example = "--model pointpillar.pth --config pointpillar.yaml --format jsonl 000008.bin",
    .formats = "table|jsonl",
    .options = {MODEL_OPTIONS, RUN_OPTIONS, SENSOR_OPTIONS, OPT_SCORE, OPT_FORMAT, OPT_PROFILE, OPT_DUMP},
    .run = run,
};
