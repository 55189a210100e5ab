#include "engine.h"

#include <malloc.h>
#include <stdlib.h>

int open_model(const arguments *args, sps_model **model) {
    if (!args->values[OPT_MODEL])
        return usage_error(args, "--model is needed");
    const sps_import_options files = {args->values[OPT_MODEL], args->values[OPT_CONFIG], args->values[OPT_PRESET],
                                      args->second_model};
    sps_error err;
    return sps_model_import(&files, model, &err) == SPS_OK ? EXIT_SUCCESS : failure(&err);
}

int open_engine(const arguments *args, sps_task task, const sps_model *model, engine *opened) {
    sps_plan_options options = {.device = args->values[OPT_DEVICE],
                                .precision = args->values[OPT_PRECISION],
                                .keep_stages = args->values[OPT_DUMP] != NULL};
    int choice = 0;
    if (!choice_option(args, OPT_DEVICE, "cpu|cuda", &choice) ||
        !choice_option(args, OPT_PRECISION, "fp32|bf16|int8", &choice) ||
        !count_option(args, OPT_THREADS, 1, MAX_THREADS, &options.threads))
        return EXIT_USAGE;
    opened->threads = options.threads;
    sps_model *own = NULL;
    const int status = model ? EXIT_SUCCESS : open_model(args, &own);
    if (status != EXIT_SUCCESS)
        return status;
    sps_error err;
    const sps_status planned = sps_plan_create(model ? model : own, &options, &opened->plan, &err);
    sps_model_free(own);
    malloc_trim(0); /* or the heap would keep the checkpoint's pages for the whole run */
    if (planned != SPS_OK || sps_runner_create(opened->plan, options.threads, &opened->runner, &err) != SPS_OK)
        return failure(&err);
    if (sps_plan_note(opened->plan))
        fprintf(stderr, "sparsight: %s\n", sps_plan_note(opened->plan));
    static const char *const COMMANDS[] = {"`sparsight detect`", "`sparsight classify`", "`sparsight segment`",
                                           "the C API"};
    if (sps_plan_task(opened->plan) == task)
        return EXIT_SUCCESS;
    const bool may_detect = task == SPS_TASK_DETECT && sps_plan_task(opened->plan) == SPS_TASK_NONE;
    invalid(&err, "%s: is a model for %s%s", args->values[OPT_MODEL], COMMANDS[sps_plan_task(opened->plan)],
            may_detect ? "; a detector in ONNX needs --preset or --config" : "");
    return failure(&err);
}

void close_engine(engine *opened) {
    sps_runner_free(opened->runner);
    sps_plan_free(opened->plan);
}
