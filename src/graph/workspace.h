/* The scratch memory in which steps run. */
#ifndef SPS_GRAPH_WORKSPACE_H
#define SPS_GRAPH_WORKSPACE_H

#include "ops/backend.h"

/* Readies `run` for any of `count` steps. */
sps_status sps_workspace_create(sps_run *run, const sps_step *steps, int count, const sps_kernels *kernels, int threads,
                                sps_arena *arena, sps_error *err);

#endif
