/* A model prepared for a device: rewritten, with packed weights, backgrounds and a memory plan. */
#ifndef SPS_GRAPH_PLAN_H
#define SPS_GRAPH_PLAN_H

#include "graph/memory_plan.h"
#include "graph/model.h"
#include "ops/backend.h"

struct sps_plan {
    sps_arena arena;
    sps_graph graph;
    sps_task_settings task;
    const sps_kernels *kernels;
    sps_step *steps; /* by node index */
    sps_memory_plan memory;
    bool keeps_stages;
};

#endif
