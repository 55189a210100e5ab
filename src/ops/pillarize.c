/* The graph's source: reads the run's points into pillars. */
#include <math.h>

#include "ops/backend.h"

enum { MAX_KEPT_POINTS = 1 << 27 };

static sps_status read_geometry(sps_pillar_grid *grid, const json_t *settings, sps_error *err) {
    double range[6], size[3];
    int extents[2];
    bool clip = false;
    SPS_TRY(sps_json_numbers(json_object_get(settings, "range"), "range", 6, range, err));
    SPS_TRY(sps_json_numbers(json_object_get(settings, "size"), "size", 3, size, err));
    SPS_TRY(sps_json_bool(settings, "clip_to_range", &clip, err));
    SPS_TRY(sps_pillar_extents(range, size, extents, err));
    grid->width = extents[0];
    grid->height = extents[1];
    for (int axis = 0; axis < 3; axis++) {
        grid->min[axis] = (float)range[axis];
        grid->size[axis] = (float)size[axis];
    }
    for (int axis = 0; axis < 2; axis++)
        grid->max[axis] = clip ? (float)range[axis + 3] : INFINITY;
    return SPS_OK;
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_pillar_grid *grid = node->params;
    SPS_TRY(read_geometry(grid, source->settings, err));
    SPS_TRY(sps_json_int(source->settings, "features", 3, SPS_MAX_POINT_FEATURES, &grid->features, err));
    SPS_TRY(sps_json_int(source->settings, "max_points", 1, SPS_MAX_PILLAR_POINTS, &grid->max_points, err));
    SPS_TRY(sps_json_int(source->settings, "max_pillars", 1, INT32_MAX, &grid->max_pillars, err));
    grid->max_pillars = SPS_MIN(grid->max_pillars, grid->height * grid->width);
    const int64_t points = (int64_t)grid->max_pillars * grid->max_points;
    if (points > MAX_KEPT_POINTS)
        return sps_unsupported(err, "%d pillars of %d points pass the limit of %d points", grid->max_pillars,
                               grid->max_points, MAX_KEPT_POINTS);
    node->type =
        (sps_value_type){SPS_VALUE_PILLARS, grid->height, grid->width, grid->features, points, grid->max_pillars + 1};
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    (void)planner, (void)err;
    step->shared_scratch = sps_pillars_scratch_size(step->node->params);
    step->worker_scratch = sizeof(sps_point_batch);
    return SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)inputs;
    sps_pillar_builder builder = sps_pillars_begin(step->node->params, &out->sites, context->shared_scratch);
    sps_point_batch *batch = context->worker_scratch[0];
    while (context->read_points(context->reader, batch))
        sps_pillars_add(&builder, batch);
    sps_pillars_finish(&builder, out->items, out->rows);
    context->pillars = builder.pillars;
    context->out_of_range = builder.out_of_range;
    context->over_capacity = builder.over_capacity;
}

const sps_operator sps_op_pillarize = {
    "pillarize", "range size clip_to_range features max_points max_pillars", "", 0, 0, sizeof(sps_pillar_grid),
    validate};
const sps_implementation sps_cpu_pillarize = {&sps_op_pillarize, plan, run};
