#include "engine.h"

#include <malloc.h>
#include <stdlib.h>

#ifdef BUILTIN_MODEL
__asm__(".pushsection .rodata\n.balign 64\nbuiltin_start: .incbin \"" BUILTIN_MODEL "\"\nbuiltin_end:\n.popsection");
extern const char builtin_start[] __attribute__((visibility("hidden"))),
    builtin_end[] __attribute__((visibility("hidden")));

static sps_status read_builtin(sps_model **model, sps_error *err) {
    return sps_model_read(builtin_start, (uintptr_t)builtin_end - (uintptr_t)builtin_start, model, err);
}
#else
static sps_status read_builtin(sps_model **model, sps_error *err) {
    (void)model;
    return invalid(err, "--model is needed, since this command was built without the built-in detector");
}
#endif

int open_model(const arguments *args, sps_model **model) {
    const sps_import_options files = {args->values[OPT_MODEL], args->values[OPT_CONFIG], args->values[OPT_PRESET],
                                      args->second_model};
    if (!args->values[OPT_MODEL] && (files.config || files.preset))
        return usage_error(args, "--config and --preset describe a --model, which is missing");
    sps_error err;
    if ((args->values[OPT_MODEL] ? sps_model_import(&files, model, &err) : read_builtin(model, &err)) != SPS_OK)
        return failure(&err);
    if (sps_model_notice(*model))
        tell(sps_model_notice(*model));
    return EXIT_SUCCESS;
}

bool plan_options(const arguments *args, sps_plan_options *options) {
    *options = (sps_plan_options){.device = args->values[OPT_DEVICE],
                                  .precision = args->values[OPT_PRECISION],
                                  .keep_stages = args->values[OPT_DUMP] != NULL};
    int choice = 0;
    return choice_option(args, OPT_DEVICE, "cpu|cuda", &choice) &&
           choice_option(args, OPT_PRECISION, "fp32|bf16|int8", &choice) &&
           count_option(args, OPT_THREADS, 1, MAX_THREADS, &options->threads);
}

int open_engine(const arguments *args, sps_task task, const sps_model *model, engine *opened) {
    sps_plan_options options;
    if (!plan_options(args, &options))
        return EXIT_USAGE;
    if (task != SPS_TASK_DETECT && !args->values[OPT_MODEL])
        return usage_error(args, "--model is needed");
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
        tell(sps_plan_note(opened->plan));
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

sps_cloud newest_sweep(const sps_simulation *scan) {
    static const float AGE = 0;
    sps_cloud cloud = scan->cloud;
    cloud.fields[cloud.field_count++] = (sps_field){"age", SPS_F32, &AGE, 0};
    return cloud;
}
