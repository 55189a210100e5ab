/* The executor. */
#ifndef SPS_GRAPH_RUNNER_H
#define SPS_GRAPH_RUNNER_H

#include "graph/plan.h"
#include "sparsight/detect.h"

struct sps_runner {
    sps_arena arena;
    const sps_plan *plan;
    sps_run run;
    sps_value *values; /* by node index */
    double *ms;
    sps_box *boxes; /* room for the task's results */
};

/* Runs every step, after the caller has set the point source in `run`. Only an observer can make it fail. */
sps_status sps_runner_execute(sps_runner *runner, sps_stage_observer *observer, void *context, sps_error *err);

#endif
