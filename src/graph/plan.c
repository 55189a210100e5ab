#include "graph/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "graph/background.h"
#include "graph/precision.h"
#include "graph/rewrite.h"

static sps_status plan_operator(sps_step *step, const sps_backend *backend, const sps_planner *planner,
                                sps_error *err) {
    if (step->node->feeder) {
        sps_step *feeder = NULL;
        SPS_TRY(SPS_NEW(planner->arena, feeder, 1, err));
        feeder->node = step->node->feeder;
        step->feeder = feeder;
        SPS_TRY(plan_operator(feeder, backend, planner, err));
    }
    SPS_TRY(sps_backend_find(backend, step->node->op, &step->implementation, err));
    return step->implementation->plan ? step->implementation->plan(step, planner, err) : SPS_OK;
}

static sps_status plan_step(sps_step *step, const sps_backend *backend, const sps_planner *planner, sps_error *err) {
    SPS_TRY(plan_operator(step, backend, planner, err));
    if (step->node->type.kind == SPS_VALUE_GRID && !step->node->at && !step->node->type.is_dense)
        SPS_TRY(sps_compute_background(step, planner, err));
    return SPS_OK;
}

static sps_status prepare(sps_plan *plan, const sps_model *model, sps_plan_options options, bool narrows_all,
                          sps_error *err) {
    const sps_backend *backend = NULL;
    SPS_TRY(sps_backend_named(options.device, &backend, err));
    SPS_TRY(sps_precision_named(options.precision, &plan->precision, err));
    if (plan->precision == SPS_IN_INT8 && !json_object_get(model->description, "calibration"))
        return sps_invalid(err, "int8 needs a calibrated model; make one with `sparsight import --model FILE --out "
                                "calibrated.safetensors --calibrate SCAN...`");
    SPS_TRY(sps_resolve_threads(&options.threads, err));
    SPS_TRY(sps_isa_choose(options.isa, &plan->isa, err));

    sps_graph *graph = &plan->graph;
    SPS_TRY(sps_model_parse(model, &plan->arena, graph, &plan->task, err));
    SPS_TRY(sps_fold_epilogues(graph, err));
    sps_mark_narrow_layers(graph);
    plan->keeps_stages = options.keep_stages;
    if (!plan->keeps_stages) {
        SPS_TRY(sps_make_head_lazy(graph, err));
        sps_omit_empty_nodes(graph);
        sps_narrow_images(graph);
        SPS_TRY(sps_fuse_feeders(graph, err));
    }
    SPS_TRY(sps_plan_memory(&plan->memory, graph, err));

    SPS_TRY(SPS_NEW(&plan->arena, plan->steps, graph->count, err));
    const sps_planner planner = {plan->isa->floats,
                                 options.threads,
                                 &plan->arena,
                                 plan->steps,
                                 plan->isa->narrow,
                                 plan->precision,
                                 narrows_all || strcmp(plan->isa->name, SPS_REFERENCE_ISA) == 0};
    for (int i = 0; i < graph->count; i++) {
        plan->steps[i].node = graph->nodes[i];
        SPS_TRY(sps_within(graph->nodes[i]->name, plan_step(&plan->steps[i], backend, &planner, err), err));
    }
    return SPS_OK;
}

sps_status sps_plan_build(const sps_model *model, sps_plan_options options, bool narrows_all, sps_plan **plan,
                          sps_error *err) {
    *plan = calloc(1, sizeof **plan);
    SPS_TRY(SPS_ALLOCATED(*plan, err));
    const sps_status status = prepare(*plan, model, options, narrows_all, err);
    if (status != SPS_OK) {
        sps_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

sps_status sps_plan_create(const sps_model *model, const sps_plan_options *options, sps_plan **plan, sps_error *err) {
    return sps_plan_build(model, options ? *options : (sps_plan_options){0}, false, plan, err);
}

void sps_plan_free(sps_plan *plan) {
    if (plan)
        sps_arena_free(&plan->arena);
    free(plan);
}

const char *sps_plan_isa(const sps_plan *plan) {
    return plan->isa->name;
}

const char *sps_plan_note(const sps_plan *plan) {
    return sps_precision_note(plan->isa, plan->precision);
}

sps_task sps_plan_task(const sps_plan *plan) {
    return plan->task.type;
}

const char *sps_plan_class(const sps_plan *plan, int index) {
    return index >= 0 && index < plan->task.class_count ? plan->task.classes[index] : NULL;
}
