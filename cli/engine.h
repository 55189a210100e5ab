/* From the options that choose a model and a device to a runner. */
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include "options.h"

#define MODEL_OPTIONS OPT_MODEL, OPT_CONFIG, OPT_PRESET
#define RUN_OPTIONS OPT_PRECISION, OPT_DEVICE, OPT_THREADS

typedef struct {
    sps_plan *plan;
    sps_runner *runner;
    int threads; /* 0 for all cores */
} engine;

/* Prints a usage error if it gives false. */
bool plan_options(const arguments *args, sps_plan_options *options);
/* Both give an exit status, and have printed the message if it is not 0. An engine without a model opens
 * that of the arguments. */
int open_model(const arguments *args, sps_model **model);
int open_engine(const arguments *args, sps_task task, const sps_model *model, engine *opened);
void close_engine(engine *opened);

/* A simulated sweep as the newest of several, so that every detector can read it. */
sps_cloud newest_sweep(const sps_simulation *scan);

#endif
