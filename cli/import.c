/* sparsight import */
#include <stdlib.h>

#include "batch.h"
#include "paths.h"

#define CALIBRATION_OPTIONS OPT_THREADS, READ_OPTIONS, SENSOR_OPTIONS, OPT_POSES, OPT_SWEEPS, OPT_UP

static int calibrate(const arguments *args, const sps_model *model) {
    static const option_id FOR_DETECTORS[] = {OPT_CALIB, OPT_TRANSFORM, OPT_SENSOR_HEIGHT, OPT_POSES, OPT_SWEEPS};
    const sps_task task = sps_model_task(model);
    sps_error err;
    if (task == SPS_TASK_NONE) {
        invalid(&err, "%s: is a bare graph, which takes no scans; calibrate it through the C API",
                args->values[OPT_MODEL]);
        return failure(&err);
    }
    if (task == SPS_TASK_DETECT)
        return args->values[OPT_UP] ? usage_error(args, "--up is not for detectors") : run_detection(args, model);
    for (size_t i = 0; i < sizeof FOR_DETECTORS / sizeof *FOR_DETECTORS; i++)
        if (args->values[FOR_DETECTORS[i]])
            return usage_error(args,
                               "--calib, --transform, --sensor-height, --poses and --sweeps are only for detectors");
    return run_prediction(args, task, model);
}

static bool describes_inputs(const arguments *args) {
    static const option_id OPTIONS[] = {CALIBRATION_OPTIONS};
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++)
        if (args->values[OPTIONS[i]] && OPTIONS[i] != OPT_THREADS)
            return true;
    return false;
}

static int run(const arguments *args) {
    const char *out = args->values[OPT_OUT];
    if (!out)
        return usage_error(args, "--out is needed");
    const bool calibrates = args->values[OPT_CALIBRATE];
    if (args->input_count > 0 && !calibrates)
        return usage_error(args, "unexpected argument %s", args->inputs[0]);
    if (describes_inputs(args) && !calibrates)
        return usage_error(args, "options that describe scans go only with --calibrate, and are not stored");
    if (overwrites_input(args, NULL, out))
        return EXIT_USAGE;
    sps_model *model = NULL;
    sps_error err;
    int status = open_model(args, &model);
    if (status == EXIT_SUCCESS && calibrates)
        status = calibrate(args, model);
    else if (status == EXIT_SUCCESS && sps_model_save(model, out, &err) != SPS_OK)
        status = failure(&err);
    sps_model_free(model);
    return status;
}

const command IMPORT_COMMAND = {
    .name = "import",
    .usage = "[--model FILE [--config FILE] [--preset NAME]] --out FILE [--calibrate [OPTION]... SCAN...]",
    .summary = "Write a checkpoint and its config as one self-contained model file.",
    .example = "--model pointpillar.pth --config pointpillar.yaml --out kitti.safetensors",
    .options = {MODEL_OPTIONS, OPT_OUT, OPT_CALIBRATE, CALIBRATION_OPTIONS},
    .run = run,
};
