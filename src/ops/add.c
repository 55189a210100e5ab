/* The sum of grids of one shape. */
#include "ops/drivers/cellwise.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    sps_dims dims = {0};
    for (int i = 0; i < node->input_count; i++)
        SPS_TRY(sps_check_input(node, i, SPS_VALUE_GRID, &dims, "height, width, channels", err));
    return sps_set_grid_type(node, sps_dim(&dims, "channels"), err);
}

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    kernels->sum(rows, node->input_count, out, sps_row_width(node->type.channels));
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

const sps_operator sps_op_add = {"add", "", "", 1, SPS_MAX_INPUTS, 0, validate};
const sps_implementation sps_cpu_add = {&sps_op_add, NULL, run};
