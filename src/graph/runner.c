#include "graph/runner.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "graph/cells.h"
#include "graph/observe.h"
#include "graph/workspace.h"

static sps_status create_value(sps_value *value, const sps_step *step, sps_arena *arena, sps_error *err) {
    const sps_value_type type = step->node->type;
    value->width = sps_type_width(type);
    value->background = step->background;
    value->is_dense = type.is_dense;
    if (type.layout && type.layout != step->node)
        return SPS_OK;
    SPS_TRY(sps_sites_create(&value->sites, type.height, type.width, arena, err));

    return SPS_ALLOCATED(value->items = sps_arena_reserve(arena, (size_t)type.max_items, sps_item_size(type.kind)),
                         err);
}

static sps_status resize(sps_row_buffer *buffer, size_t floats, sps_error *err) {
    sps_arena_free(&buffer->arena);
    buffer->floats = 0;
    SPS_TRY(SPS_RESERVE(&buffer->arena, buffer->rows, floats, err));
    buffer->floats = floats;
    return SPS_OK;
}

/* With room for the larger inputs that will follow. */
static sps_status make_room(sps_row_buffer *buffer, size_t floats, sps_error *err) {
    return floats > buffer->floats ? resize(buffer, floats + floats / 2, err) : SPS_OK;
}

static sps_status reserve_row_scratch(sps_runner *runner, const sps_step *step, int64_t rows, sps_error *err) {
    const sps_status status = make_room(&runner->row_scratch, (size_t)(rows * step->row_scratch), err);
    runner->run.row_scratch = runner->row_scratch.rows;
    return status;
}

static sps_status prepare(sps_runner *runner, int threads, sps_error *err) {
    const sps_plan *plan = runner->plan;
    sps_arena *arena = &runner->arena;
    const int count = plan->graph.count;

    SPS_TRY(sps_resolve_threads(&threads, err));
    SPS_TRY(sps_workspace_create(&runner->run, plan->steps, count, plan->isa->floats, threads, arena, err));
    runner->run.growth = &runner->growth;
    SPS_TRY(SPS_NEW(arena, runner->values, count, err));
    SPS_TRY(SPS_NEW(arena, runner->ms, count, err));
    SPS_TRY(SPS_NEW(arena, runner->boxes, sps_graph_output(&plan->graph)->type.max_items, err));
    SPS_TRY(SPS_NEW(arena, runner->buffers, plan->memory.buffer_count, err));
    for (int buffer = 0; buffer < plan->memory.buffer_count && !plan->backend; buffer++)
        SPS_TRY(resize(&runner->buffers[buffer], plan->memory.floats[buffer], err));
    for (int i = 0; i < count; i++) {
        SPS_TRY(create_value(&runner->values[i], &plan->steps[i], arena, err));
        runner->values[i].rows = plan->memory.buffer_of[i] < 0 ? NULL : runner->buffers[plan->memory.buffer_of[i]].rows;
        if (plan->steps[i].row_scratch && !plan->backend)
            SPS_TRY(reserve_row_scratch(runner, &plan->steps[i], plan->graph.nodes[i]->inputs[0]->type.max_rows, err));
        const sps_node *layout = plan->graph.nodes[i]->type.layout;
        runner->values[i].layout = layout ? &runner->values[layout->index] : NULL;
    }
    SPS_TRY(sps_prepare_cells(runner, err));
    return plan->backend ? plan->backend->open_session(plan->program, runner->values, &runner->session, err) : SPS_OK;
}

sps_status sps_runner_create(const sps_plan *plan, int threads, sps_runner **runner, sps_error *err) {
    *runner = calloc(1, sizeof **runner);
    SPS_TRY(SPS_ALLOCATED(*runner, err));
    (*runner)->plan = plan;
    const sps_status status = prepare(*runner, threads, err);
    if (status != SPS_OK) {
        sps_runner_free(*runner);
        *runner = NULL;
    }
    return status;
}

void sps_runner_free(sps_runner *runner) {
    if (!runner)
        return;
    if (runner->plan->backend)
        runner->plan->backend->close_session(runner->session);
    for (int buffer = 0; runner->buffers && buffer < runner->plan->memory.buffer_count; buffer++)
        sps_arena_free(&runner->buffers[buffer].arena);
    sps_arena_free(&runner->row_scratch.arena);
    sps_octree_free(runner->growth.tree);
    sps_arena_free(&runner->results);
    sps_arena_free(&runner->arena);
    free(runner);
}

static int64_t count_rows(sps_value_kind kind, sps_nodes nodes, const sps_run *run) {
    const int64_t samples = sps_octree_describe(run->tree)->samples;
    switch (kind) {
    case SPS_VALUE_VOXELS: return samples << 3 * nodes.depth;
    case SPS_VALUE_SAMPLES: return samples;
    case SPS_VALUE_QUERIES: return run->queries->shape.dims[0];
    default: return sps_octree_count(run->tree, nodes);
    }
}

static sps_status find_rows(const sps_runner *runner, const sps_node *node, sps_value *out, sps_error *err) {
    const int64_t rows = count_rows(node->type.kind, out->nodes, &runner->run);
    if (rows > (int64_t)(SPS_MAX_ACTIVATION_BYTES / sizeof(float)) / out->width)
        return sps_unsupported(err, "%" PRId64 " rows of %d channels pass the limit of %zu GiB", rows,
                               node->type.channels, SPS_MAX_ACTIVATION_BYTES >> 30);
    sps_row_buffer *buffer = &runner->buffers[runner->plan->memory.buffer_of[node->index]];
    SPS_TRY(runner->session ? SPS_OK : make_room(buffer, (size_t)(SPS_MAX(rows, 1) * out->width), err));
    out->rows = buffer->rows;
    out->row_count = (int)rows;
    return SPS_OK;
}

static void choose_tree(sps_runner *runner, const sps_node *node) {
    runner->run.tree = node->type.is_grown && runner->growth.tree ? runner->growth.tree : runner->run.given_tree;
}

static sps_status prepare_output(sps_runner *runner, const sps_step *step, sps_value *out, sps_error *err) {
    const sps_node *node = step->node;
    choose_tree(runner, node);
    if (sps_is_matrix(node->type.kind)) {
        const int depth = sps_octree_describe(runner->run.tree)->depth;
        if (node->type.nodes.depth > depth)
            return sps_invalid(err, "works at depth %d, but the octree's depth is %d", node->type.nodes.depth, depth);
        out->nodes = (sps_nodes){node->type.nodes.depth, node->type.nodes.occupied || node->omits_empty};
    }
    if (step->row_scratch && !runner->session)
        SPS_TRY(reserve_row_scratch(runner, step, sps_row_total(&runner->values[node->inputs[0]->index]), err));
    if (step->implementation->accept)
        SPS_TRY(step->implementation->accept(step, &runner->run, out, err));
    choose_tree(runner, node);
    if (node->type.kind == SPS_VALUE_GRID && !runner->session)
        sps_find_sites(runner, node);
    else if (node->type.layout && node->type.layout != node)
        out->row_count = out->layout->item_count;
    return sps_is_matrix(node->type.kind) ? find_rows(runner, node, out, err) : SPS_OK;
}

sps_status sps_runner_execute(sps_runner *runner, sps_stage_observer *observer, void *context, sps_error *err) {
    if (observer && !runner->plan->keeps_stages)
        return sps_invalid(err, "an observer needs a plan that was created with keep_stages");
    sps_octree_free(runner->growth.tree);
    runner->growth = (sps_growth){0};
    int sent = 0; /* steps that have gone to a device */
    for (int index = 0; index < runner->plan->graph.count; index++) {
        const double start = sps_now_ms();
        const sps_step *step = &runner->plan->steps[index];
        const sps_node *node = step->node;
        sps_value *out = &runner->values[index];
        const sps_value **inputs = runner->run.step_inputs;
        for (int i = 0; i < SPS_MAX_INPUTS; i++)
            inputs[i] = i < node->input_count ? &runner->values[node->inputs[i]->index] : NULL;
        if (runner->session && node->op->traits & SPS_ACCEPTS_ROWS) {
            SPS_TRY(runner->plan->backend->execute(runner->session, runner->values, sent, index, &runner->run, err));
            sent = index;
        }
        SPS_TRY(sps_within(node->name, prepare_output(runner, step, out, err), err));
        if (runner->session)
            continue;
        if (step->implementation->run)
            step->implementation->run(step, inputs, out, &runner->run);
        if (node == runner->mask)
            sps_find_needed_cells(runner);
        runner->ms[index] = sps_now_ms() - start;
        if (runner->watch)
            SPS_TRY(runner->watch(runner->watcher, runner, node, err));
        if (observer)
            SPS_TRY(sps_observe(node, out, observer, context, err));
    }
    return runner->session ? runner->plan->backend->execute(runner->session, runner->values, sent,
                                                            runner->plan->graph.count, &runner->run, err)
                           : SPS_OK;
}

bool sps_runner_stage(const sps_runner *runner, int index, sps_stage *stage) {
    if (index < 0 || index >= runner->plan->graph.count)
        return false;
    const sps_node *node = runner->plan->graph.nodes[index];
    const sps_value *value = &runner->values[index];
    *stage = (sps_stage){node->name,        node->op->name,       runner->ms[index],
                         value->item_count, node->type.max_items, sps_format_name(runner->plan->steps[index].format)};
    if (sps_is_matrix(node->type.kind))
        stage->computed = stage->capacity = value->row_count;
    if (node->type.layout) {
        stage->computed = value->layout->item_count;
        stage->capacity = (int64_t)node->type.depth * node->type.height * node->type.width;
    } else if (node->type.max_rows > 0) {
        stage->computed = value->sites.count;
        stage->capacity = (int64_t)node->type.height * node->type.width;
    }
    return true;
}
