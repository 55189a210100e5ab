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
    const sps_isa *isa;
    int precision;
    sps_step *steps; /* by node index */
    sps_memory_plan memory;
    bool keeps_stages;
    const sps_backend *backend; /* NULL on the CPU */
    sps_program *program;
};

/* As sps_plan_create. With `narrows_all`, every layer that some processor may narrow is narrowed. */
sps_status sps_plan_build(const sps_model *model, sps_plan_options options, bool narrows_all, sps_plan **plan,
                          sps_error *err);

#endif
