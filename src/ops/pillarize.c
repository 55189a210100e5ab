/* The graph's source: reads the run's points into pillars. */
#include "ops/backend.h"
#include "ops/point_grid.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_pillar_grid *grid = node->params;
    bool any_height = false;
    int overflow = SPS_SKIP_SURPLUS;
    SPS_TRY(sps_read_point_grid(grid, source->settings, 1, err));
    SPS_TRY(sps_json_int(source->settings, "max_pillars", 1, INT32_MAX, &grid->max_pillars, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, source->settings, "overflow", SPS_OVERFLOWS, &overflow, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "reciprocal", &grid->multiplies, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "any_height", &any_height, err));
    grid->overflow = (sps_overflow)overflow;
    grid->depth = !any_height;
    grid->max_pillars = SPS_MIN(grid->max_pillars, grid->height * grid->width);
    const int64_t points = SPS_MIN((int64_t)grid->max_pillars * grid->max_points, SPS_MAX_KEPT_POINTS);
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
    for (int64_t first = 0; first < context->point_count; first += SPS_POINT_BATCH) {
        context->read_points(context->reader, first, batch);
        sps_pillars_add(&builder, batch);
    }
    sps_pillars_finish(&builder, out->items, out->rows);
    context->pillars = builder.pillars;
    context->out_of_range = builder.out_of_range;
    context->over_capacity = builder.over_capacity;
}

const sps_operator sps_op_pillarize = {
    "pillarize", SPS_POINT_GRID_SETTINGS " max_pillars overflow reciprocal any_height",
    "",          0,
    0,           sizeof(sps_pillar_grid),
    validate,    SPS_READS_POINTS};
const sps_implementation sps_cpu_pillarize = {&sps_op_pillarize, plan, run};
