/* sparsight import */
#include <stdlib.h>

#include "engine.h"
#include "paths.h"

static int run(const arguments *args) {
    const char *out = args->values[OPT_OUT];
    if (!out)
        return usage_error(args, "--out is needed");
    if (args->input_count > 0)
        return usage_error(args, "unexpected argument %s", args->inputs[0]);
    if (overwrites_input(args, NULL, out))
        return EXIT_USAGE;
    sps_model *model = NULL;
    sps_error err;
    int status = open_model(args, &model);
    if (status == EXIT_SUCCESS && sps_model_save(model, out, &err) != SPS_OK)
        status = failure(&err);
    sps_model_free(model);
    return status;
}

const command IMPORT_COMMAND = {
    .name = "import",
    .usage = "--model FILE [--config FILE] [--preset NAME] --out FILE",
    .summary = "Write a checkpoint and its config as one self-contained model file.",
    .example = "--model pointpillar.pth --config pointpillar.yaml --out kitti.safetensors",
    .options = {MODEL_OPTIONS, OPT_OUT},
    .run = run,
};
