/* The source of a graph on sparse voxels: reads the run's points, and gives each voxel their mean. */
#include "geometry/voxels.h"
#include "ops/backend.h"
#include "ops/point_grid.h"

enum { MAX_VOXELS = 1 << 22 };

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_pillar_grid *grid = node->params;
    SPS_TRY(sps_read_point_grid(grid, source->settings, SPS_MAX_GRID_DEPTH, err));
    SPS_TRY(sps_json_int(source->settings, "max_voxels", 1, MAX_VOXELS, &grid->max_pillars, err));
    node->type = (sps_value_type){SPS_VALUE_SPARSE,  grid->height,      grid->width,          grid->features,
                                  grid->max_pillars, grid->max_pillars, .depth = grid->depth, .layout = node};
    /* The network's grid may be higher than the points' range. */
    return SPS_OPTIONAL(sps_json_int, source->settings, "depth", grid->depth, SPS_MAX_GRID_DEPTH, &node->type.depth,
                        err);
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    (void)planner, (void)err;
    step->shared_scratch = sps_voxels_scratch_size(step->node->params);
    step->worker_scratch = sizeof(sps_point_batch);
    return SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)inputs;
    sps_voxel_builder builder = sps_voxels_begin(step->node->params, context->shared_scratch);
    sps_point_batch *batch = context->worker_scratch[0];
    for (int64_t first = 0; first < context->point_count; first += SPS_POINT_BATCH) {
        context->read_points(context->reader, first, batch);
        sps_voxels_add(&builder, batch);
    }
    sps_voxels_finish(&builder, &out->sites, out->items, out->rows, out->width);
    context->pillars = out->item_count = builder.count;
    context->out_of_range = builder.out_of_range;
    context->over_capacity = builder.over_capacity;
}

const sps_operator sps_op_voxelize = {
    "voxelize",      SPS_POINT_GRID_SETTINGS " max_voxels depth", "", 0, 0, sizeof(sps_pillar_grid), validate,
    SPS_READS_POINTS};
const sps_implementation sps_cpu_voxelize = {&sps_op_voxelize, plan, run};
