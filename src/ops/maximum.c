/* The largest, element by element, of grids or matrices of one shape. */
#include "ops/drivers/cellwise.h"

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    kernels->largest(rows, node->input_count, out, sps_row_width(node->type.channels));
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

const sps_operator sps_op_maximum = {"maximum", "", "", 1, SPS_MAX_INPUTS, 0, sps_validate_rowwise};
const sps_implementation sps_cpu_maximum = {&sps_op_maximum, NULL, run};
