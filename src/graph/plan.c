#include "graph/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "cuda/backend.h"
#include "graph/background.h"
#include "graph/precision.h"
#include "graph/rewrite.h"

static sps_status plan_operator(sps_step *step, const sps_planner *planner, sps_error *err) {
    if (step->node->feeder) {
        sps_step *feeder = NULL;
        SPS_TRY(SPS_NEW(planner->arena, feeder, 1, err));
        feeder->node = step->node->feeder;
        step->feeder = feeder;
        SPS_TRY(plan_operator(feeder, planner, err));
    }
    step->implementation = sps_cpu_implementation(step->node->op);
    return step->implementation->plan ? step->implementation->plan(step, planner, err) : SPS_OK;
}

static sps_status plan_step(sps_step *step, const sps_planner *planner, sps_error *err) {
    SPS_TRY(plan_operator(step, planner, err));
    if (step->node->type.kind == SPS_VALUE_GRID && !step->node->at && !step->node->type.is_dense)
        SPS_TRY(sps_compute_background(step, planner, err));
    return SPS_OK;
}

static sps_status choose_backend(sps_plan *plan, sps_plan_options options, sps_error *err) {
    if (!options.device || strcmp(options.device, "cpu") == 0)
        return SPS_OK;
    if (strcmp(options.device, "cuda") != 0)
        return sps_unsupported(err, "there is no back end for the device %s, only for cpu and cuda", options.device);
    SPS_TRY(sps_cuda_backend(&plan->backend, err));
    if (plan->precision == SPS_IN_INT8 || options.keep_stages)
        return sps_unsupported(err, "%s is implemented only on the cpu",
                               options.keep_stages ? "keeping every stage" : "int8");
    return SPS_OK;
}

static sps_status prepare(sps_plan *plan, const sps_model *model, sps_plan_options options, bool narrows_all,
                          sps_error *err) {
    SPS_TRY(sps_precision_named(options.precision, &plan->precision, err));
    SPS_TRY(choose_backend(plan, options, err));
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
    if (!plan->keeps_stages)
        SPS_TRY(sps_make_head_lazy(graph, err));
    if (plan->backend && plan->precision == SPS_IN_BF16)
        SPS_TRY(sps_fuse_projections(graph, plan->backend->widest_projected, err));
    if (!plan->keeps_stages && !plan->backend) { /* these suit the CPU's caches */
        SPS_TRY(sps_fuse_projections(graph, 0, err));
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
                                 plan->backend ? SPS_IN_FP32 : plan->precision,
                                 narrows_all || strcmp(plan->isa->name, SPS_REFERENCE_ISA) == 0};
    for (int i = 0; i < graph->count; i++) {
        plan->steps[i].node = graph->nodes[i];
        SPS_TRY(sps_within(graph->nodes[i]->name, plan_step(&plan->steps[i], &planner, err), err));
    }
    const sps_memory_plan memory = plan->memory;
    const sps_schedule schedule = {plan->steps, graph->count, memory.buffer_of, memory.buffer_count, plan->precision};
    return plan->backend ? plan->backend->create_program(&schedule, &plan->program, err) : SPS_OK;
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
    if (plan && plan->backend)
        plan->backend->free_program(plan->program);
    if (plan)
        sps_arena_free(&plan->arena);
    free(plan);
}

const char *sps_plan_isa(const sps_plan *plan) {
    return plan->backend ? "cuda" : plan->isa->name;
}

const char *sps_plan_note(const sps_plan *plan) {
    return plan->backend ? NULL : sps_precision_note(plan->isa, plan->precision);
}

sps_task sps_plan_task(const sps_plan *plan) {
    return plan->task.type;
}

const char *sps_plan_class(const sps_plan *plan, int index) {
    return index >= 0 && index < plan->task.class_count ? plan->task.classes[index] : NULL;
}
