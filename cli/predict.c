/* sparsight classify and sparsight segment */
#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "paths.h"

#define PREDICT_OPTIONS \
    MODEL_OPTIONS, RUN_OPTIONS, READ_OPTIONS, OPT_UP, OPT_INTENSITY_RANGE, OPT_FORMAT, OPT_OUT, OPT_PROFILE, OPT_DUMP

typedef struct {
    batch batch;
    char up;
    sps_prediction prediction;
    file_set taken; /* the inputs, and the label files so far */
    sps_losses told;
} prediction_job;

static sps_status predict(batch *job, const sps_cloud *cloud, sps_result *result, sps_error *err) {
    prediction_job *own = (prediction_job *)job;
    const sps_frame *frame = result->frame;
    const sps_geometry input = {cloud, frame->triangles, frame->triangle_count, own->up};
    const sps_predict_options options = {stage_dumper(job), job};
    result->prediction = &own->prediction;
    if (frame->octree && job->task == SPS_TASK_SEGMENT)
        return invalid(err, "is an octree; give the points that it was built from");
    if (frame->octree && own->up)
        return invalid(err, "is an octree, which is used as it is; --up is for clouds and meshes");
    if (frame->octree)
        return sps_classify_octree(job->engine.runner, frame->octree, &options, &own->prediction, err);
    return (job->task == SPS_TASK_SEGMENT ? sps_segment : sps_classify)(job->engine.runner, &input, &options,
                                                                        &own->prediction, err);
}

static int check_label_path(batch *job) {
    const char *out = job->args->values[OPT_OUT];
    sps_error err;
    if (job->inputs.count > 1 && !strstr(out, "{}"))
        return usage_error(job->args, "%zu scans are given: put {} into the name after --out for each one's own",
                           job->inputs.count);
    return file_set_of(&((prediction_job *)job)->taken, &job->inputs, &err) == SPS_OK ? EXIT_SUCCESS : failure(&err);
}

static sps_status write_labels(batch *job, const sps_result *result, sps_error *err) {
    prediction_job *own = (prediction_job *)job;
    const char *out = job->args->values[OPT_OUT];
    const path_buffer numbered = numbered_path(out, sps_name_frame(result->source, result->frame));
    const char *path = strstr(out, "{}") || result->frame->topic ? numbered.text : out;
    sps_losses losses;
    if (file_set_has(&own->taken, path))
        return invalid(err, "%s: its labels are not written, since %s is an input or an earlier output", result->source,
                       path);
    if (make_parents(path, err) != SPS_OK ||
        sps_write_point_labels(path, result->frame, result->prediction, &losses, err) != SPS_OK)
        return SPS_INVALID;
    tell_losses(&job->progress, path, &losses, &own->told);
    return file_set_add(&own->taken, path, err);
}

static int run(prediction_job *job) {
    int axis = -1;
    if (!parse_sensor(job->batch.args, &job->batch.sensor) || !parse_result_format(&job->batch) ||
        !choice_option(job->batch.args, OPT_UP, "x|y|z", &axis))
        return EXIT_USAGE;
    job->up = (char)(axis < 0 ? 0 : 'x' + axis);
    const int status = run_batch(&job->batch);
    file_set_free(&job->taken);
    finish_batch(&job->batch);
    return status;
}

int run_prediction(const arguments *args, sps_task task, const sps_model *to_calibrate) {
    return run(
        &(prediction_job){{args, task, .out = args->values[OPT_OUT], .to_calibrate = to_calibrate, .infer = predict}});
}

static int classify(const arguments *args) {
    return run_prediction(args, SPS_TASK_CLASSIFY, NULL);
}

static int segment(const arguments *args) {
    if (!args->values[OPT_OUT])
        return usage_error(args, "--out is needed");
    return run(
        &(prediction_job){{args, SPS_TASK_SEGMENT, .check = check_label_path, .infer = predict, .keep = write_labels}});
}

const command CLASSIFY_COMMAND = {
    .name = "classify",
    .usage = "--model FILE [--config FILE] [--preset NAME] [OPTION]... SHAPE|FOLDER...",
    .summary = "Name meshes, clouds and octrees.",
    .example = "--model ocnn_M40_5.caffemodel --preset modelnet40 --up y chair.obj",
    .formats = "table|jsonl",
    .options = {PREDICT_OPTIONS},
    .run = classify,
};

const command SEGMENT_COMMAND = {
    .name = "segment",
    .usage = "--model FILE [--config FILE] [--preset NAME] [OPTION]... --out FILE SCAN|RECORDING|FOLDER...",
    .summary = "Label each point, as a coloured .ply or a SemanticKITTI .label file.",
    .example = "--model unet.pth --preset semantickitti --out 'predictions/{}.label' velodyne",
    .formats = "table|jsonl",
    .options = {PREDICT_OPTIONS},
    .run = segment,
};
